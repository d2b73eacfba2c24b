"""The skill, and hooks for agent programs.

`kata-hook` starts before every tool call and has no time to load the engine, so `plugin.py` is imported on first use.
"""

from importlib import import_module


def __dir__() -> list[str]:
    return ["kata_init"]


def __getattr__(name: str) -> object:
    if name not in __dir__():
        raise AttributeError(name)
    # Kept as a plain attribute, since pluggy looks only at those.
    return globals().setdefault(name, getattr(import_module(f"{__name__}.plugin"), name))
