"""What a driver hands to an executor. It holds a `Project`, so it stands above the engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from kata.models.manifest import Manifest
from kata.project import Project
from kata.sandbox import Sandbox


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One attempt at one step."""

    #: Opened on the tree to work in, which is its `work_dir`.
    project: Project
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
    #: The limits to give `run_process` for whatever the worker runs. None when the run is not sandboxed.
    sandbox: Sandbox | None = None
