"""Collect problems, so that checking goes on after each."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kata import KataError, KataWarning, Model
from kata_plugins.doctor.findings import Problem

Repair = Callable[[], str | Model]


class Problems:
    """Collects what one pass of checks finds."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)

    def fault(self, file: Path, text: str, hint: str = "", repair: Repair | None = None) -> None:
        self._found[Problem(file=file, text=text, hint=hint, repair=repair)] = None

    def note(self, file: Path, text: str, hint: str = "") -> None:
        self._found[Problem(file=file, text=text, hint=hint, is_fault=False)] = None

    @contextmanager
    def reading(self, file: Path) -> Iterator[None]:
        """Turn the block's error into a fault and its warnings into notes, so that checking goes on."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", KataWarning)
            try:
                yield
            except KataError as error:
                blamed = error.details.get("file")
                self.fault(blamed if isinstance(blamed, Path) else file, error.message, error.hint)
        for warning in caught:
            text = str(warning.message)
            if issubclass(warning.category, KataWarning) and not any(text == known.text for known in self):
                self.note(file, text)
