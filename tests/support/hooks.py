"""The specs of the core's hooks and of those that built-in plugins declare."""

from importlib import import_module
from pathlib import Path

import kata_plugins

_FILES = sorted(Path(kata_plugins.__file__).parent.glob("*/hookspecs.py"))
_MODULES = ["kata.hookspecs", *(f"kata_plugins.{file.parent.name}.hookspecs" for file in _FILES)]
HOOKS = {
    name: spec
    for module in _MODULES
    for name, spec in vars(import_module(module)).items()
    if name.startswith("kata_") and hasattr(spec, "kata_spec")
}
