"""The hook through which other plugins forbid more texts."""

from collections.abc import Iterable

from kata import hookspec


@hookspec
def kata_forbidden_texts() -> Iterable[str] | None:
    """Collect: texts that no line of the project's files may hold. Each is matched exactly."""
