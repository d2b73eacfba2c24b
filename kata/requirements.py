"""What a command needs before it starts: a person, or an optional extra."""

import os
from importlib.util import find_spec

from kata.errors import Blocked, KataError


def require_a_person(to: str) -> None:
    """Raises `Blocked` in a worker or a gate command. `to` says what is refused, such as "land work"."""
    if os.environ.get("KATA_RUN"):
        raise Blocked(f"Only a person can {to}, and KATA_RUN is set.", "Ask one to.", code="human-required")


def require_extra(extra: str, *modules: str) -> None:
    """Raises a `KataError` that says how to install one of kata's extras, unless these modules are there."""
    if not all(map(find_spec, modules)):
        hint = f'Run `pip install "/path/to/kata[{extra}]"` or `pip install "kata-engine[{extra}] @ git+URL"`.'
        raise KataError(f"This needs the extra `{extra}`, which is not installed.", hint, code="missing-extra")
