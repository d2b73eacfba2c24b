"""What passes between a driver and the executor that does a step's work."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kata.host.isolation import isolated
from kata.host.results import record_of
from kata.models.base import Count, Model
from kata.models.manifest import Manifest
from kata.models.usage import Cost

if TYPE_CHECKING:
    from kata.project import Project


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One attempt at one step."""

    #: Opened on the tree to work in, which is its `work_dir`.
    project: "Project"
    manifest: Manifest
    #: The manifest's prompt, with the gates to pass and what went wrong in the attempt before.
    prompt: str
    #: Files left here become the step's artifacts.
    output_dir: Path
    #: Where to write what the worker says and does.
    log: Path
    #: Seconds.
    timeout: float
    attempt: int = 1
    model: str | None = None
    #: The words of `--exec`: a whole command line, or more arguments for an executor that has its own.
    arguments: list[str] = field(default_factory=list)
    #: `KATA_RUN` and the like, to add to a worker's environment.
    env: dict[str, str] = field(default_factory=dict)
    #: True once the user has asked the driver to stop.
    cancelled: Callable[[], bool] = lambda: False


class WorkReport(Model):
    """What an executor says of an attempt. It is never taken as proof that the step is done."""

    #: Why the attempt failed; None if, as far as the executor can tell, it did not.
    problem: str | None = None
    #: True when trying again is pointless, as with a missing program or a refused key.
    fatal: bool = False
    #: The worker's last words.
    summary: str = ""
    #: Leave these unset when they are unknown, or already recorded through `project.usage`.
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: Cost | None = None


@dataclass(frozen=True)
class Executor:
    name: str
    run: Callable[[Assignment], WorkReport]
    description: str = ""


def guarded(executor: Executor, plugin: str) -> Executor:
    def run(assignment: Assignment) -> WorkReport:
        problems: list[str] = []
        with isolated(lambda *failure: problems.extend(failure)):
            return record_of(WorkReport)(executor.run(assignment))
        return WorkReport(problem=f"Plugin '{plugin}': {' '.join(problems)}".strip(), fatal=True)

    return replace(executor, run=run)
