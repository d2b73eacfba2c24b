"""Read task-master's `tasks.json`, and what `task-master list --json` prints."""

from __future__ import annotations

from textwrap import indent
from typing import Annotated, Any

from pydantic import Field

from kata import InvalidInput, Model, Text
from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.entries import body_of, records
from kata_plugins.importers.statuses import is_closed, reasons_to_skip

#: A whole number that is written as `1.0` is read as `1`.
_Id = Annotated[int | str | float, Field(union_mode="left_to_right")]


class _Task(Model):
    id: _Id
    title: Text
    description: str = ""
    details: str | None = None
    test_strategy: str | None = None
    acceptance_criteria: str | list[str] | None = None
    status: str = ""
    dependencies: list[_Id] = []
    subtasks: list[_Task] = []
    #: Only a list of all tags has this.
    tag_name: str = ""


def is_task(entry: dict[str, Any]) -> bool:
    return "id" in entry and ("testStrategy" in entry or {"status", "dependencies"} <= entry.keys())


def has_tasks(content: dict[str, Any]) -> bool:
    tags = _tags(content)
    entries = [entry for tasks in tags.values() for entry in tasks]
    return any(isinstance(entry, dict) and is_task(entry) for entry in entries) if entries else bool(tags)


def read_tags(content: dict[str, Any]) -> list[BacklogItem]:
    """Return an item for each task of each tag. Its subtasks are part of its body."""
    tasks = []
    for tag, entries in _tags(content).items():
        try:
            tasks += [(task.tag_name or tag, task) for task in records(_Task, entries)]
        except InvalidInput as error:
            raise InvalidInput(f"tag {tag}: {error.message}", error.hint) from None
    skips = reasons_to_skip([[task.status] for _, task in tasks])
    return [_item(tag, task, skip) for (tag, task), skip in zip(tasks, skips, strict=True)]


def _tags(content: dict[str, Any]) -> dict[str, list[object]]:
    """A file from before tags is the tag `master`, and a printed list names its tag in `metadata`."""
    if isinstance(content.get("tasks"), list):
        metadata = content.get("metadata")
        tag = metadata.get("tag") if isinstance(metadata, dict) else None
        return {str(tag or "master"): content["tasks"]}
    groups = {tag: group.get("tasks") for tag, group in content.items() if isinstance(group, dict)}
    return {tag: tasks for tag, tasks in groups.items() if isinstance(tasks, list)}


def _item(tag: str, task: _Task, skip: str) -> BacklogItem:
    # `4.2` is a subtask of task 4. Within a subtask, a plain number is another subtask of the same task.
    named = [str(other) for other in task.dependencies]
    for subtask in task.subtasks:
        if not is_closed(subtask.status):
            named += [str(other) for other in subtask.dependencies if "." in str(other)]
    numbers = [number for number in (other.split(".")[0] for other in named) if number != str(task.id)]
    key = f"{tag}, task {task.id}"
    return BacklogItem(
        title=task.title,
        body=_body(task),
        section=key,
        skip=skip,
        key=key,
        after=[f"{tag}, task {number}" for number in numbers],
    )


def _body(task: _Task) -> str:
    criteria = task.acceptance_criteria or ""
    parts = {
        "Details": task.details or "",
        "Acceptance criteria": criteria if isinstance(criteria, str) else "\n".join(criteria),
        "Test strategy": task.test_strategy or "",
        "Subtasks": "\n".join(map(_checkbox, task.subtasks)),
    }
    return body_of(task.description, parts)


def _checkbox(subtask: _Task) -> str:
    if is_closed(subtask.status):
        return f"- [x] {subtask.id}. {subtask.title} ({subtask.status})"
    after = f" (after {', '.join(map(str, subtask.dependencies))})" if subtask.dependencies else ""
    return f"- [ ] {subtask.id}. {subtask.title}{after}\n{indent(_body(subtask), '  ')}".rstrip()
