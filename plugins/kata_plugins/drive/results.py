"""How a run's drive ended."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from kata import Bypass, KataError, Project
from kata_plugins.commands.api import bypass_line
from kata_plugins.git.api import Tree
from kata_plugins.overview.api import RunProof, RunPull
from kata_plugins.single_bet.api import command_after_spike

Status = Literal["completed", "waiting", "blocked", "over-budget", "failed", "busy", "error"]


class Stop(Exception):
    """This exception ends the drive of one run."""

    def __init__(self, status: Status, message: str, for_human: list[str] | None = None, *, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.for_human = for_human or []
        self.code = code


def as_stop(error: BaseException) -> Stop:
    """Return the stop that an error of any kind means for a run."""
    if isinstance(error, Stop):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Stop("waiting", "It was interrupted.")
    if isinstance(error, KataError) and error.code == "work-elsewhere":
        commands = error.details["forHuman"]
        return Stop("waiting", error.message, commands if isinstance(commands, list) else None)
    if isinstance(error, KataError):
        # A token that the forge does not accept is as good as none.
        code = "no-token" if (error.code, error.details.get("status")) == ("forge-refused", 401) else error.code
        return Stop("busy" if code in ("claimed", "lent") else "error", str(error), code=code)
    return Stop("error", f"Unexpected {type(error).__name__}: {error}")


def with_answers(project: Project, run_id: str, commands: list[str]) -> list[str]:
    """Add `--note ANSWER` to each command that approves a worker's question."""
    shown = {gate.command: gate.command_to_show for gate in project.gates.pending(run=run_id)}
    return [shown.get(command, command) for command in commands]


class DriveResult(BaseModel):
    """How one run stood when its drive ended."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True)

    run_id: str
    bet: str = ""
    title: str = ""
    status: Status
    proof: RunProof | None = None
    message: str
    for_human: list[str] = []
    branch: str | None = None
    worktree: str | None = None
    #: With `--land`, the branch that its work is now on.
    landed_on: str | None = None
    pull_request: RunPull | None = None
    #: For a completed spike, the command that plans from its result.
    next: str | None = Field(default=None, exclude_if=lambda command: command is None)
    round: int = 1
    bypasses: list[Bypass] = []
    notices: list[str] = []
    #: True if the run's branch has no change.
    is_empty: bool = Field(default=False, exclude=True)
    #: The code of the error that stopped it, if one did.
    code: str = Field(default="", exclude=True)
    #: True if a watching drive printed this result when the run stopped.
    was_printed: bool = Field(default=False, exclude=True)

    @property
    def is_given_up(self) -> bool:
        return self.status in ("blocked", "over-budget", "error")

    @property
    def is_over(self) -> bool:
        """Whether no later drive has anything to do for the run, unless a person sends it back."""
        is_followed = self.pull_request is not None and self.pull_request.state == "open"
        return self.status == "failed" or (self.status == "completed" and not is_followed)

    def __str__(self) -> str:
        lines = [f"{self.run_id[:8]} {self.title}: {self.status}."]
        lines += self.proof.lines() if self.proof and self.status == "completed" else []
        lines += self.message.splitlines()
        lines += [f"It has taken {self.round} rounds."] if self.round > 1 else []
        lines += map(bypass_line, self.bypasses)
        lines += self.notices
        lines += [f"To go on: {command.replace(self.run_id, self.run_id[:8])}" for command in self.for_human]
        return "\n    ".join([*lines, *self._where_the_work_is()])

    def _where_the_work_is(self) -> list[str]:
        if self.next:
            return [f"To split its result into bets: {self.next}"]
        if self.pull_request:
            return [str(self.pull_request)]
        on_branch = [f"Its work is on branch {self.branch}, in {self.worktree}."] if self.branch else []
        if self.status != "completed":
            # A run that only asks for an answer, as a plan does, has nothing on its branch to look at.
            return [] if self.is_empty and self.for_human else on_branch
        if self.is_empty:
            return ["There is nothing to land."]
        if self.landed_on:
            return [f"It has landed on {self.landed_on}."]
        return [*on_branch, f"To merge it: kata land {self.run_id[:8]}"] if self.branch else []


def result_of(project: Project, run_id: str, stop: Stop, tree: Tree, *, is_fleet: bool = False) -> DriveResult:
    """Return the stop with all that can be read of the run. `tree` is where this drive has worked on it."""
    result = DriveResult(run_id=run_id, status=stop.status, message=str(stop), code=stop.code, for_human=stop.for_human)
    with suppress(KataError):  # The stop has reported a damaged run.
        run = project.runs.get(run_id)
        result.bet, result.title, result.round = run.bet_prompt, run.title, run.round
        status = project.runs.status(run_id)
        result.bypasses, result.notices = status.bypasses, status.notices
        result.proof, result.pull_request = status.proof, status.pull_request
        result.next = command_after_spike(project, run)
        result.for_human = with_answers(project, run_id, stop.for_human)
        if landing := status.landing:
            result.is_empty = landing.state == "empty"
            result.landed_on = landing.target if landing.state == "landed" else None
            if (is_fleet or status.pull_request) and status.work_dir:
                tree = Tree(project.in_tree(Path(status.work_dir)), landing.branch)
    result.branch = tree.branch
    result.worktree = str(tree.project.work_dir) if tree.branch and tree.project.work_dir.is_dir() else None
    return result


def as_text(results: list[DriveResult]) -> str:
    """Return the summary of a drive. A result that was printed already gets only its first line."""
    return "\n".join(str(result).partition("\n")[0] if result.was_printed else str(result) for result in results)


def as_json(results: list[DriveResult]) -> dict[str, Any]:
    return {"runs": results, "forHuman": list(dict.fromkeys(one for result in results for one in result.for_human))}


class Interrupted(KataError):
    """Ctrl-C has ended a watching drive, which is the usual way to end one early."""

    code = label = "interrupted"
    exit_code = 130

    def __init__(self, results: list[DriveResult]) -> None:
        text = "\n".join(["The runs are no longer watched.", *map(str, results)])
        super().__init__(text, "Repeat the command to go on.", **as_json(results))
