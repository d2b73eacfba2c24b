"""Tell whose list a JSON file holds: GitHub's, beads' or task-master's."""

from pathlib import Path
from typing import Any

from kata import DamagedFile, InvalidInput, parse_json
from kata_plugins.importers import beads, github, task_master
from kata_plugins.importers.backlog import BacklogItem

_HINT = f"Give it the output of `{github.COMMAND}` or of `bd export`, or task-master's tasks.json."


def read_json_list(path: Path, text: str) -> list[BacklogItem]:
    content = _content(path, text)
    if isinstance(content, dict) and task_master.has_tasks(content):
        return task_master.read_tags(content)
    entries = [content] if isinstance(content, dict) and beads.is_record(content) else content
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InvalidInput("it is not a list of issues.", _HINT)
    if any(map(beads.is_record, entries)):
        return beads.read_issues(entries)
    if any(map(task_master.is_task, entries)):
        return task_master.read_tags({"tasks": entries})
    for position, entry in enumerate(entries, 1):
        if not github.is_issue(entry):
            fields = ", ".join(entry)[:200]
            raise InvalidInput(f"entry {position} is not of GitHub, beads or task-master. It has: {fields}.", _HINT)
    return github.read_issues(entries)


def _content(path: Path, text: str) -> Any:
    """Return the file's one value, or a list if it has an object on each line, as `bd export` prints under any name."""
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    first = next(iter(lines.values()), "")
    if len(lines) > 1 and first.startswith("{") and first.endswith("}"):
        return [_parsed(path, line, f"line {number}: ") for number, line in lines.items()]
    return _parsed(path, text, "")


def _parsed(path: Path, text: str, place: str) -> Any:
    try:
        return parse_json(text.encode(), path)
    except DamagedFile as error:
        raise InvalidInput(place + error.message.removeprefix(f"Cannot read {path}: "), _HINT) from None
