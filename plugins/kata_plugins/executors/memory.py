"""Remember how each run was last driven, so that driving it again needs no flags.

This is kept in the user's state folder and not in the record. The record is shared with other people, and a command
line that came from one of them must never be run here.
"""

import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

from platformdirs import user_state_path
from pydantic import BaseModel, ConfigDict, ValidationError

from kata import KataError, Project, warn
from kata_plugins.execution.api import execution_of

_RUNS_RECALLED = 20


class Choice(BaseModel):
    """The flags that say who does a run's work, and where. A flag that was not given is None."""

    model_config = ConfigDict(frozen=True)

    executor: str | None = None
    command: str | None = None
    model: str | None = None
    in_place: bool | None = None

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        needs_worktrees = flags.get("worktree") or flags.get("land") or flags.get("pr") or (flags.get("jobs") or 1) > 1
        in_place = True if flags.get("in_place") else False if needs_worktrees else None
        command = flags["command"] and _from_any_folder(flags["command"])
        return cls(executor=flags["executor"], command=command, model=flags["model"], in_place=in_place)

    @property
    def names_a_worker(self) -> bool:
        return bool(self.executor or self.command)

    @property
    def worker(self) -> Self:
        """Return the choice of who does the work, without that of where."""
        return self.model_copy(update={"in_place": None})

    def filled_from(self, earlier: "Choice") -> "Choice":
        """Take what these flags leave open from `earlier`. Its command and model belong to its own executor."""
        names = {"in_place"} if self.names_a_worker else None
        return Choice(**earlier.model_dump(include=names) | self.model_dump(exclude_none=True))


def recall(project: Project, run_id: str) -> Choice:
    """Return how the run was last driven. It stays in the user's checkout only if it has begun there."""
    with suppress(OSError, ValidationError, KataError):
        choice = Choice.model_validate_json(_file(run_id).read_bytes())
        return choice.worker if project.runs.get(run_id).status == "pending" else choice
    return Choice()


def knows_a_worker(project: Project, run_id: str) -> bool:
    """Return whether the run, and others of its cycle, can be driven with no flag that names a worker."""
    config = execution_of(project.config)
    return recall(project, run_id).names_a_worker or bool(config.executor or config.command)


def usual_choice(project: Project) -> Choice | None:
    """Return the flags for work that belongs to no run, or None if no worker is known.

    They are empty if the config names a worker, and otherwise those that last drove one of the newest runs.
    """
    config = execution_of(project.config)
    if config.executor or config.command:
        return Choice()
    run_ids = (bet.run_id for cycle in reversed(project.cycles.all()) for bet in reversed(cycle.bets) if bet.run_id)
    choices = (recall(project, run_id) for run_id in islice(run_ids, _RUNS_RECALLED))
    return next((choice.worker for choice in choices if choice.names_a_worker), None)


def remember(run_id: str, choice: Choice) -> None:
    file = _file(run_id)
    try:
        # A command line may hold a key.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(choice.model_dump_json(exclude_none=True), encoding="utf-8")
    except (OSError, ValueError) as error:
        warn(f"The run's worker could not be remembered, so the next drive needs its flags again: {error}")


def _from_any_folder(command: str) -> str:
    """Return the command with its program's path made absolute, since the next drive may begin in another folder."""
    with suppress(ValueError):  # Choosing the worker reports a command that can't be split.
        program, *arguments = shlex.split(command)
        if os.path.dirname(program) and shutil.which(program):
            return shlex.join([os.path.abspath(program), *arguments])
    return command


def _file(run_id: str) -> Path:
    return user_state_path("kata", appauthor=False) / "workers" / f"{run_id}.json"
