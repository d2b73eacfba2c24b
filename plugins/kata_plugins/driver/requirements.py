"""What a command needs before it starts: a person, or an optional extra."""

import os
from importlib.util import find_spec

from kata import Blocked, KataError


def require_a_person(to: str) -> None:
    """Kata sets `KATA_RUN` for the workers and gate commands that it starts."""
    if os.environ.get("KATA_RUN"):
        raise Blocked(f"Only a person can {to}, and KATA_RUN is set.", "Ask one to.", code="human-required")


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        hint = f'Run `pip install "/path/to/kata[{extra}]"` or `pip install "kata-engine[{extra}] @ git+URL"`.'
        raise KataError(f"This needs the extra `{extra}`, which is not installed.", hint, code="missing-extra")
