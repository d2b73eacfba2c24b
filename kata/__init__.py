"""Kata's public API. `__init__.pyi` lists the names, and each is imported when it is first used."""


def __getattr__(name: str) -> object:
    # Imported only now: under `python -m kata`, the working directory could still pose as this library.
    import lazy_loader

    find, list_names, names = lazy_loader.attach_stub(__name__, __file__)
    globals().update(__getattr__=find, __dir__=list_names, __all__=names)
    return names if name == "__all__" else find(name)


def __dir__() -> list[str]:
    from kata import __all__

    return __all__
