"""Choose a file's reader by how its name ends."""

from pathlib import Path

from pluggy import PluginManager

from kata import hookimpl
from kata_plugins.importers import hookspecs
from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.json_lists import read_json_list
from kata_plugins.importers.tracker_csv import read_export


@hookimpl
def kata_read_backlog(path: Path, text: str) -> list[BacklogItem] | None:
    match path.suffix.lower():
        case ".md" | ".markdown" | ".txt":
            from kata_plugins.importers.markdown import read_markdown  # Slow, and a cooldown loads every plugin.

            return read_markdown(text)
        case ".json" | ".jsonl" | ".ndjson":
            return read_json_list(path, text)
        case ".csv" | ".tsv":
            return read_export(text)
    return None


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
