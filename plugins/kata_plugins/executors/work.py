"""A worker, what it is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field, field_validator

from kata import Cost, Count, Manifest, Model, Project
from kata_plugins.processes.api import mask_secrets
from kata_plugins.sandbox.api import Sandbox


@dataclass(frozen=True, kw_only=True)
class Grants:
    """What a worker may do with nobody there to ask. It may always read its tree and write in its output folder."""

    #: Whether it may change the files of its tree. A reviewer may not.
    edits: bool = True
    #: The shell commands that it may run, each with further arguments too, such as `make test` and `kata ask`.
    commands: tuple[str, ...] = ()
    #: Further folders that it may read, such as the one with the artifacts of earlier stages.
    reads: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Resume:
    """An earlier attempt's conversation, which this attempt may continue."""

    #: What that attempt gave as `WorkReport.conversation`.
    conversation: str
    #: The parts of the prompt that the conversation has not seen.
    message: str


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One attempt at one step."""

    #: The project, opened on the tree to work in, which is its `work_dir`.
    project: Project
    manifest: Manifest
    #: The manifest's prompt, with the gates to pass and what went wrong in the attempt before.
    prompt: str
    #: Files left here become the step's artifacts.
    output_dir: Path
    #: Where to write what the worker says and does.
    log: Path
    #: The time limit, in seconds.
    timeout: float
    attempt: int = 1
    model: str | None = None
    #: The words of `--exec`: a whole command line, or more arguments for an executor that has its own.
    arguments: list[str] = field(default_factory=list)
    #: `KATA_RUN` and the like, to add to a worker's environment.
    env: dict[str, str] = field(default_factory=dict)
    #: True once the user has asked the driver to stop.
    cancelled: Callable[[], bool] = lambda: False
    #: The limits to give `run_process` for whatever the worker runs. None when the run is not sandboxed.
    sandbox: Sandbox | None = None
    #: What to permit, for a program that asks for permission.
    grants: Grants = field(default_factory=Grants)
    #: On a retry, the conversation to continue. If that fails, start anew with `prompt`, which is always whole.
    resume: Resume | None = None


class WorkReport(Model):
    """What an executor says of an attempt. It is never taken as proof that the step is done."""

    # What was spent must be recorded however much the worker said.
    __limits_sizes__ = False

    #: Why the attempt failed; None if, as far as the executor can tell, it did not.
    problem: str | None = None
    #: True when the environment is at fault, as with a missing program, a refused key or an outage.
    fatal: bool = False
    #: At a rate limit or a usage cap: the seconds until it is reset, or 0 if that is not known.
    retry_after: float | None = Field(default=None, ge=0)
    #: What the worker was not permitted to do. They matter only if the work then falls short.
    denials: list[str] | None = None
    #: The worker's last words.
    summary: str = ""
    #: Whatever the executor needs to continue this conversation in a retry, such as its id.
    conversation: str | None = None
    #: Leave the tokens and the cost unset if they are unknown, or already recorded through `project.usage`.
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: Cost | None = None

    @field_validator("problem", "summary")
    @classmethod
    def _without_secrets(cls, text: str | None) -> str | None:
        return text and mask_secrets(text)


@dataclass(frozen=True)
class Executor:
    """A named worker for the driver."""

    name: str
    #: Makes one attempt.
    run: Callable[[Assignment], WorkReport]
    description: str = ""
    #: Whether it keeps the worker within `Assignment.sandbox`. If not, a sandboxed drive refuses it.
    supports_sandbox: bool = False
    #: The name on `PATH` of the program that it starts, which `kata init` looks for.
    program: str | None = None
