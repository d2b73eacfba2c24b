"""The tasks that were mined, kept in `.kata/tasks/` where people may edit their statements."""

import json
from hashlib import sha256
from pathlib import Path

from pydantic import Field

from kata import Model, NotFound, Project, read_record, replace_file, to_json

_COMMIT = r"^[0-9a-f]{40,64}$"


class Task(Model):
    """A past change to do again. The tests of `commit`, which a worker never sees, fail on `base`."""

    id: str
    statement: str = Field(min_length=1)
    base: str = Field(pattern=_COMMIT)
    commit: str = Field(pattern=_COMMIT)
    #: The test files that the commit changed.
    tests: list[str] = []
    #: These three are set if the task was a bet.
    bet_id: str | None = None
    run_id: str | None = None
    cycle_id: str | None = None

    @property
    def title(self) -> str:
        return self.statement.strip().partition("\n")[0][:100]

    @property
    def is_held_out(self) -> bool:
        """Return whether the task is held out. Only its commit decides, so edits and more mining don't move it."""
        return sha256(self.commit.encode()).digest()[0] % 2 == 1

    def as_json(self) -> dict[str, object]:
        return {**to_json(self), "set": "held-out" if self.is_held_out else "learning"}


def tasks_folder(project: Project) -> Path:
    return project.kata_dir / "tasks"


def stored_tasks(project: Project) -> list[Task]:
    return [read_record(file, Task, hand_written=True) for file in sorted(tasks_folder(project).glob("*.json"))]


def required_tasks(project: Project) -> list[Task]:
    tasks = stored_tasks(project)
    if not tasks:
        raise NotFound("There are no tasks to replay.", "Find some with `kata method mine`.")
    return tasks


def store_task(project: Project, task: Task) -> None:
    text = json.dumps(to_json(task), indent=2, ensure_ascii=False) + "\n"
    replace_file(tasks_folder(project) / f"{task.id}.json", text.encode(errors="replace"))


def count_held_out_use(project: Project, candidate: str) -> int:
    """Record that this candidate used the held-out set, and return how many have. One file each merges cleanly."""
    uses = tasks_folder(project) / "held-out-uses"
    replace_file(uses / candidate, b"")
    return len(list(uses.iterdir()))
