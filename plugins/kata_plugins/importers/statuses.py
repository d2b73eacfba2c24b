"""The words by which trackers and lists say whether work is over."""

from collections import Counter
from collections.abc import Sequence

from kata import warn

#: Reasons to skip an item.
CLOSED = "closed"
GROUP = "only groups other work"

_CLOSED = {
    *("closed", "complete", "completed", "done", "finished", "fixed", "implemented", "resolved"),
    *("delivered", "deployed", "merged", "released", "shipped"),
    *("abandoned", "archived", "canceled", "cancelled", "declined", "dropped", "duplicate", "notplanned"),
    *("obsolete", "rejected", "tombstone", "wontdo", "wontfix"),
}
_OPEN = {"backlog", "doing", "inprogress", "later", "next", "now", "open", "planned", "todo"}
#: These are open too, but a heading with such a name may well be a piece of work.
_OPEN_IN_A_TRACKER = {
    *("active", "blocked", "hooked", "inreview", "new", "notstarted", "opened", "pending", "pinned", "ready"),
    *("reopened", "review", "selectedfordevelopment", "started", "triage", "unstarted"),
}
_MOST_NAMED = 10


def reasons_to_skip(statuses: Sequence[Sequence[str]]) -> list[str]:
    """Return why each item is skipped, given its statuses, or nothing if it is open. Warn of those not known."""
    reasons = []
    unknown: Counter[str] = Counter()
    for labels in statuses:
        if any(map(is_closed, labels)):
            reasons.append(CLOSED)
        elif "deferred" in map(letters_of, labels):
            reasons.append("deferred")
        else:
            reasons.append("")
            if any(labels) and not any(map(is_open, labels)):
                unknown[labels[0][:60]] += 1
    if unknown:
        named = ", ".join(f"'{label}' ({count})" for label, count in unknown.most_common(_MOST_NAMED))
        more = ", and others" if len(unknown) > _MOST_NAMED else ""
        warn(f"These statuses are unknown, and count as open: {named}{more}. To leave one out, change it to Done.")
    return reasons


def is_group(issue_type: str) -> bool:
    """Return whether issues of this type only group other issues."""
    return letters_of(issue_type) in ("epic", "initiative", "milestone", "molecule")


def is_open(status: str) -> bool:
    word = letters_of(status)
    return word in _OPEN or word in _OPEN_IN_A_TRACKER


def is_status(label: str) -> bool:
    return letters_of(label) in _OPEN | _CLOSED


def is_closed(status: str) -> bool:
    return letters_of(status) in _CLOSED


def letters_of(label: str) -> str:
    """Return a label without its case, spaces, punctuation and emoji."""
    return "".join(filter(str.isalnum, label.casefold()))
