"""Choose a file's reader by how its name ends."""

from pathlib import Path

from kata import BacklogItem, hookimpl
from kata_plugins.bet_formats.github import read_issues
from kata_plugins.bet_formats.tracker_csv import read_export


@hookimpl
def kata_read_backlog(path: Path, text: str) -> list[BacklogItem] | None:
    match path.suffix.lower():
        case ".md" | ".markdown" | ".txt":
            from kata_plugins.bet_formats.markdown import read_markdown  # Slow, and a cooldown loads every plugin.

            return read_markdown(text)
        case ".json":
            return read_issues(path, text)
        case ".csv" | ".tsv":
            return read_export(text)
    return None
