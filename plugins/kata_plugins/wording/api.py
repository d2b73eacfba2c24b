"""What other plugins use to keep a message short."""

from collections.abc import Iterable


def first_few(items: Iterable[str], most: int = 3) -> list[str]:
    """Return the first `most` items, followed by a line such as "and 4 more" if any were left out."""
    every = list(items)
    return every if len(every) <= most else [*every[:most], f"and {len(every) - most} more"]


def name_few(items: Iterable[str], most: int = 3, separator: str = ", ") -> str:
    """Return `first_few` as one line, such as "a.py, b.py, c.py, and 4 more"."""
    return separator.join(first_few(items, most))


def cut(text: str, longest: int) -> str:
    """Return the text on one line of at most `longest` characters, which ends in "..." if the text was longer.

    Unlike `textwrap.shorten`, this cuts inside a word, so a long path or a text without spaces keeps its start.
    """
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[: longest - 3].rstrip()}..."


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    """Return a text such as "1 task" or "1,200 tasks". Give `plural` for a noun that does not just add an s."""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"
