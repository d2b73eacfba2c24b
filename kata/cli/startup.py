"""Settings for the whole process that make it start sooner. Only the `kata` program applies them, never the library."""

import gc
import sys
from importlib import import_module
from types import ModuleType

_PYDANTIC_LOADER = "pydantic.plugin._loader"


def tune_startup() -> None:
    # Start-up makes many objects and no garbage, so collecting then is wasted time.
    gc.set_threshold(200_000)
    sys.modules.setdefault(_PYDANTIC_LOADER, _NoPydanticPlugins(_PYDANTIC_LOADER))


class _NoPydanticPlugins(ModuleType):
    """Stands in for pydantic's search of every package for plugins of its own, which takes an eighth of a command.

    `PYDANTIC_DISABLE_PLUGINS` would not spare the imports behind it, and gate commands would inherit the variable.
    """

    def get_plugins(self, *_: object, **__: object) -> tuple[()]:
        return ()

    def __getattr__(self, name: str) -> object:
        """The module is pydantic's private one. If a later version wants more of it, the real one takes over."""
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)
