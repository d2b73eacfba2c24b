"""Variables that kata sets for its own process, and keeps from the programs that it starts."""

import os

_own_names: set[str] = set()


def set_for_kata_alone(name: str, value: str) -> None:
    """Set a variable for this process but not for its children, unless the user has set it."""
    if name not in os.environ:
        os.environ[name] = value
        os.unsetenv(name)  # Python code looks in `os.environ`. A child that is given no environment would not.
        _own_names.add(name)


def inherited() -> dict[str, str]:
    """Return the environment for a child process. The addresses for notifications are secret, so they are emptied."""
    return {name: value for name, value in os.environ.items() if name not in _own_names} | {"KATA_NOTIFY_URLS": ""}
