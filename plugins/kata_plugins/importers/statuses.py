"""The words by which trackers and lists say whether work is over."""

_CLOSED = {
    "archived",
    "canceled",
    "cancelled",
    "closed",
    "complete",
    "completed",
    "declined",
    "done",
    "duplicate",
    "fixed",
    "rejected",
    "resolved",
    "wontdo",
    "wontfix",
}
_OPEN = {"backlog", "doing", "inprogress", "later", "next", "now", "open", "planned", "todo"}


def is_status(label: str) -> bool:
    return letters_of(label) in _OPEN | _CLOSED


def is_closed(status: str) -> bool:
    return letters_of(status) in _CLOSED


def letters_of(label: str) -> str:
    """A label without its case, spaces, punctuation and emoji."""
    return "".join(filter(str.isalnum, label.casefold()))
