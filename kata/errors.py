"""What kata raises and warns about. Each message says what is wrong, where, and what to do."""

import warnings
from collections.abc import Iterable


class KataError(Exception):
    """A failure that the user can act on. `code` is stable; `details` join the JSON error."""

    code = "error"
    exit_code = 1
    #: The word that the command line puts before the message.
    label = "error"

    def __init__(self, message: str, hint: str = "", *, code: str = "", **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code or self.code
        self.details = details

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InvalidInput(KataError):
    """A value given to kata is not one that it accepts."""

    code = "invalid-input"


class NotFound(KataError):
    """Nothing has the given name or id."""

    code = "not-found"


class DamagedFile(KataError):
    """A stored file cannot be read, or does not hold what it should."""

    code = "damaged-file"


class Blocked(KataError):
    """A gate, a budget or the order of work stands in the way."""

    code = label = "blocked"
    exit_code = 3


class Waiting(Blocked):
    """Nothing has gone wrong, but the work waits for a person or for other work."""

    label = "waiting"


class KataWarning(UserWarning):
    """Something worth knowing that did not stop the work."""


def warn(message: str) -> None:
    """Tell the user without stopping. The command line shows it on stderr."""
    warnings.warn(message, KataWarning, stacklevel=2)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that `word` is most likely a typo for, if one is close."""
    from difflib import get_close_matches

    folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), folded, n=1, cutoff=0.75)
    return folded[matches[0]] if matches else None


def unknown(kind: str, name: str, known: Iterable[str]) -> NotFound:
    """Return the error for a name that is not among `known`, which its hint lists."""
    names = list(dict.fromkeys(known))
    guess = nearest(name, names)
    hint = f"Choose from: {', '.join(names)}." if names else f"There is no {kind} to choose from."
    return NotFound(f"Unknown {kind} '{name}'.", f"Did you mean '{guess}'? {hint}" if guess else hint)
