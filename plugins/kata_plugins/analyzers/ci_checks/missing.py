"""Work out which check kata lacks, from the name and the log of one that failed in CI."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from kata import Config, MethodChange, Proposal
from kata_plugins.analyzers.ci_checks.commands import command_of, is_check, is_covered, obstacle
from kata_plugins.analyzers.ci_checks.workflows import Job, Step, jobs_named, read_jobs


@dataclass(frozen=True)
class MissingCommand:
    """A step of CI that kata can run as it is. Jobs that share a command are one cause."""

    command: str
    name: str = field(compare=False)
    file: str = field(compare=False)

    def proposal(self, bets: int) -> Proposal:
        return Proposal(
            description=f"Add CI's check {self.name}: `{self.command}`",
            rationale=f"It failed in CI on {bets} bets, and kata does not run it. The command is from {self.file}.",
            priority="high",
            source="ci-check",
            subject=self.command,
            change=MethodChange(config={f"project.checks.{self.name}": self.command}),
        )


@dataclass(frozen=True)
class UnknownCommand:
    """A job of CI for which someone has to write a command."""

    name: str
    file: str
    reason: str = field(compare=False)

    def proposal(self, bets: int) -> Proposal:
        return Proposal(
            description=f"Add a check that does what CI's job {self.name} does",
            rationale=f"It failed in CI on {bets} bets, and kata does not run it. In {self.file}, {self.reason}. "
            f"Give `project.checks` a command named {self.name}.",
            priority="medium",
            source="ci-check",
            subject=f"{self.file}:{self.name}",
            needs_draft=True,
        )


MissingCheck = MissingCommand | UnknownCommand


class Workflows:
    """The workflows of the user's own checkout. No command ever comes from a run's branch or from a log."""

    def __init__(self, project_folder: Path, config: Config) -> None:
        self._folder, self._config = project_folder, config
        above = (project_folder, *project_folder.parents)
        self._top = next((folder for folder in above if (folder / ".git").exists()), project_folder)
        self._jobs = list(read_jobs(self._top))

    def missing_check(self, check: str, log: str) -> MissingCheck | None:
        """Return the check that kata lacks. Return None if what failed is no check, or kata may have run it too."""
        steps = [(job, step) for job in jobs_named(check, self._jobs) for step in job.entry.steps]
        named = [(job, step) for job, step in steps if step.is_named_in(log)]
        suspects = [(job, step) for job, step in named or steps if is_check(job, step)]
        if not suspects or any(is_covered(step, self._config) for _, step in suspects):
            return None
        job, step = suspects[0]
        if len({one.run or one.uses for _, one in suspects}) > 1:
            return self._unknown(job, "it has several checks, and the log does not say which failed")
        reason = obstacle(job, step, self._top)
        if reason:
            return self._unknown(job, f"the step `{step.label}` {reason}")
        command = command_of(job, step, self._top, self._folder)
        if command in self._config.project.checks.values():
            return None
        return MissingCommand(command, self._free_name(job, step), job.file)

    def _unknown(self, job: Job, reason: str) -> UnknownCommand | None:
        """Return None if a check has the job's name, or if the job is named for tests that kata has a command for."""
        project = self._config.project
        if _slug(job.id) in project.checks or (project.test_command and re.search(r"(?i)test", job.id)):
            return None
        return UnknownCommand(_slug(job.id), job.file, reason)

    def _free_name(self, job: Job, step: Step) -> str:
        """Return the job's id, with the step's name if the job has other checks. It never replaces a check."""
        has_others = sum(is_check(job, one) for one in job.entry.steps) > 1
        name = _slug(f"{job.id} {step.name or step.label}" if has_others else job.id)
        while name in self._config.project.checks:
            name = f"ci-{name}"
        return name


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower())[:5]) or "ci"
