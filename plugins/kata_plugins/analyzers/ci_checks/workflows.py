"""Read the workflow files of GitHub, Gitea and Forgejo Actions, and find the job that a check's name stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import BaseModel, Field, ValidationError

from kata import warn

_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")
_LARGEST_FILE = 500_000
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")


class _RunSettings(BaseModel):
    shell: str = ""
    working_directory: str = Field(default="", alias="working-directory")


class Step(_RunSettings):
    name: str = ""
    run: str = ""
    uses: str = ""
    #: A text in place of a mapping is an expression, or empty.
    env: dict[str, str] | str = {}

    @property
    def label(self) -> str:
        """Its action without the version, or else the first line of its script."""
        return self.uses.partition("@")[0] or self.run.strip().partition("\n")[0]

    def is_named_in(self, log: str) -> bool:
        """Return whether a log has the line with which a runner starts this step, or says that it failed."""
        names = [_as_pattern(text) for text in (self.name, self.label) if text]
        heading = rf"(?:^Run|Run Main|Failure - Main) (?:{'|'.join(names)})(?:@\S+)?(?: \[[\w.]+\])?$"
        return bool(names and re.search(heading, log, re.MULTILINE))


class _Defaults(BaseModel):
    run: _RunSettings = _RunSettings()


class _Scope(BaseModel):
    name: str = ""
    env: dict[str, str] | str = {}
    defaults: _Defaults = _Defaults()


class _JobEntry(_Scope):
    steps: list[Step] = []
    runs_on: object = Field(default="", alias="runs-on")
    services: object = None
    environment: object = None


class _Workflow(_Scope):
    jobs: dict[str, _JobEntry] = {}


@dataclass(frozen=True)
class Job:
    #: The workflow's path from the top of the repository.
    file: str
    id: str
    entry: _JobEntry
    workflow: _Workflow

    def likeness(self, check: str) -> int:
        """Return 0 if a check of this name is not this job's. Otherwise a closer match gives a higher number."""
        name = self.entry.name or self.id
        workflow = re.escape(self.workflow.name or Path(self.file).name)
        if not re.fullmatch(rf"(?:{workflow} / )?{_as_pattern(name)}(?: \(.*\))?", check):
            return 0
        return 1 + len(_EXPRESSION.sub("", name))

    def with_defaults(self, step: Step) -> Step:
        """Return the step with the shell, the folder and the variables that it inherits."""
        defaults = [step, self.entry.defaults.run, self.workflow.defaults.run]
        env: dict[str, str] = {}
        for scope in (self.workflow.env, self.entry.env, step.env):
            if scope:
                env |= scope if isinstance(scope, dict) else {"env": scope}
        shell = next((one.shell for one in defaults if one.shell), "")
        folder = next((one.working_directory for one in defaults if one.working_directory), "")
        return step.model_copy(update={"env": env, "shell": shell, "working_directory": folder})


def read_jobs(top: Path) -> Iterator[Job]:
    """Yield the jobs of every workflow in a checkout. A file that can't be read gets a warning."""
    for path in sorted(path for folder in _FOLDERS for path in (top / folder).glob("*.y*ml") if path.is_file()):
        file = path.relative_to(top).as_posix()
        try:
            workflow = _read(path)
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            warn(f"No check is proposed from {file}, which can't be read as a workflow: {_cause(error)}")
        else:
            yield from (Job(file, job_id, entry, workflow) for job_id, entry in workflow.jobs.items())


def jobs_named(check: str, jobs: list[Job]) -> list[Job]:
    """Return the jobs that fit a check's name best. GitHub leaves out the workflow, so there may be several."""
    best = max((job.likeness(check) for job in jobs), default=0)
    return [job for job in jobs if best and job.likeness(check) == best]


def _read(path: Path) -> _Workflow:
    if path.stat().st_size > _LARGEST_FILE:
        raise ValueError(f"it has over {_LARGEST_FILE:,} bytes")
    # This loader leaves every value a text, so that `3.10` and `on` stay as they were written.
    return _Workflow.model_validate(yaml.load(path.read_bytes(), Loader=yaml.BaseLoader) or {})


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        place = ".".join(map(str, error.errors()[0]["loc"]))
        return f"{place or 'its top level'} has the wrong form."
    return " ".join(str(error).split())


def _as_pattern(text: str) -> str:
    """Return a regular expression for a text, in which each `${{ }}` stands for anything."""
    return ".*".join(map(re.escape, _EXPRESSION.split(text)))
