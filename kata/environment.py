"""Variables that kata keeps from the programs that it starts."""

import os

from kata.installed import implementations

_own_names: set[str] = set()


def set_for_kata_alone(name: str, value: str) -> None:
    """Set a variable for this process but not for its children, unless the user has set it."""
    if name not in os.environ:
        os.environ[name] = value
        os.unsetenv(name)  # Python code looks in `os.environ`. A child that is given no environment would not.
        _own_names.add(name)


def withheld() -> dict[str, str]:
    """Return the variables that plugins call secret. Give them only to a program that runs no code of a worker's."""
    names = [name for listing in implementations("kata_secret_variables") for name in listing() or ()]
    return {name: os.environ[name] for name in names if name in os.environ}


def inherited() -> dict[str, str]:
    """Return the environment for a child process, without what is `withheld` and with no address for notifications."""
    hidden = _own_names | withheld().keys()
    return {name: value for name, value in os.environ.items() if name not in hidden} | {"KATA_NOTIFY_URLS": ""}
