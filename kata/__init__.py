"""Kata's public API. Each name is imported when it is first used.

`__init__.pyi` lists the core's names. Installed packages publish more through the entry-point group `kata.api`.
"""

_MODULE_OF: dict[str, str] = {}


def _core_names() -> dict[str, str]:
    """Return the module of each name that `__init__.pyi` imports from the core."""
    # Nothing is imported at the top: under `python -m kata`, a file in the working directory could pose as a library.
    import re

    if not _MODULE_OF:
        # Every command comes here, and parsing the stub as Python takes several times as long.
        with open(f"{__path__[0]}/__init__.pyi", encoding="utf-8") as stub:
            imports = re.findall(r"\nfrom (\.\S+) import (\([^)]*|.*)", stub.read())
        _MODULE_OF.update(
            {name: f"kata{module}" for module, names in imports for name in re.findall(r"(\w+) as ", names)}
        )
    return _MODULE_OF


def __getattr__(name: str) -> object:
    from importlib import import_module

    from kata.installed import published

    if name == "__all__":
        return __dir__()
    if name in _core_names():
        value = getattr(import_module(_core_names()[name]), name)
    else:
        value = None if name.startswith("_") else published(name)
    if value is None:
        raise AttributeError(f"module 'kata' has no attribute '{name}'")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    from kata.installed import API, entry_points

    return sorted({*_core_names(), *(entry.name for entry in entry_points(API) if "." not in entry.name)})
