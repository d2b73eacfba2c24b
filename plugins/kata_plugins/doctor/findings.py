"""What `kata doctor` finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from kata import Model


@dataclass(frozen=True, kw_only=True)
class Problem:
    """What one of doctor's checks has found."""

    file: Path
    text: str
    #: What a person can do about it.
    hint: str = ""
    #: A fault makes `doctor` fail. Anything else is a note.
    is_fault: bool = True
    #: For `--fix`: returns what `file`, in `.kata/`, should hold: text, a record, or None to remove it.
    #: Give one only if it can lose nothing and open no gate.
    repair: Callable[[], str | Model | None] | None = field(default=None, compare=False)


class Finding(Model):
    """A problem, as `doctor` reports it."""

    #: `fault` or `note`.
    severity: str
    file: str
    problem: str
    hint: str
    fixable: bool
    fixed: bool
    #: A copy of the file from before the repair.
    backup: str | None = None


class Checkup(Model):
    """All that `doctor` found."""

    #: Whether no fault is left.
    ok: bool
    findings: list[Finding]
