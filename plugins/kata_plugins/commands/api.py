"""The arguments, options and pieces of text that commands share, including the commands of other plugins."""

from __future__ import annotations

import math
import os
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kata import Blocked, Config, Invocation, KataError, Project, find_run
from kata_plugins.commands.repeats import record_id as record_id

if TYPE_CHECKING:
    from kata import Bypass, Proposal, WaitingGate
    from kata_plugins.overview.api import RunRow

F = TypeVar("F", bound=Callable[..., Any])
#: A question that begins like this asks for a new plan of the run's goal.
REPLAN = "Replan: "


class _Share(click.ParamType):  # type: ignore[type-arg]
    """A number from 0 to `whole`, which may also be written as a percentage."""

    name = "number"

    def __init__(self, whole: int) -> None:
        self._whole = whole

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            # Shifting the exponent is exact, where dividing by 100 is not.
            number = float(
                f"{text[:-1].strip()}e-2" if text.endswith("%") and self._whole == 1 else text.removesuffix("%")
            )
        except ValueError:
            number = math.nan
        if not 0 <= number <= self._whole:
            self.fail(f"{text!r} is not a number from 0 to {self._whole}, or from 0% to 100%.", param, ctx)
        return number


class Word(click.Choice[str]):
    """One of a few words, in any letter case and with any spaces round it."""

    def __init__(self, *choices: str) -> None:
        super().__init__(choices, case_sensitive=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(str(value).strip(), param, ctx)


def complete_stage(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    """Complete a stage's name in the shell. Outside a project, offer the built-in stages."""
    try:
        stages = Project().config.stage_names
    except KataError:
        stages = Config().stage_names
    return [stage for stage in stages if stage.startswith(typed)]


def _run_id(context: click.Context, _: click.Parameter, given: str | None, *, is_open: bool) -> str | None:
    """Settle the run once, so that `latest` can't come to mean another while the command works."""
    if context.resilient_parsing:
        return given
    project: Project = context.obj.project
    if given is not None:
        return find_run(project.store, given).id  # `project.runs` would import much that `step next` does not need.
    from kata_plugins.briefs.api import choose_run, only_run

    return choose_run(project, None) if is_open else only_run(project, None)


CONFIDENCE = _Share(1)
PERCENT = _Share(100)
SEVERITY = Word("low", "medium", "high")

#: An optional RUN for a command that works on an open run. The command is given the run's whole id.
run_argument = click.argument("run", required=False, callback=partial(_run_id, is_open=True))
#: The same, for a command that also applies to finished work.
any_run_argument = click.argument("run", required=False, callback=partial(_run_id, is_open=False))
stage_option = click.option("--stage", shell_complete=complete_stage, help="Default: the current stage.")
flavor_option = click.option("--flavor", help="Default: the flavor being worked on, if there is only one.")
step_option = click.option("--step", help="A step's name, type or number. Default: the current step.")
agent_option = click.option("--agent", "--kataka", help="Who is recording it.")
reason_option = click.option("--reason", required=True, help="Why. It is kept for the cooldown.")


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Combine several click decorators into one."""

    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


place_options = together(run_argument, stage_option, flavor_option, step_option)
scope_options = together(click.option("--run", help="Only this run."), click.option("--cycle", help="Only this cycle."))
definition_file_options = together(
    click.option("--from-file", "file", required=True, type=click.Path(), help="A JSON file that defines it."),
    click.option("--replace", is_flag=True, help="Overwrite a definition of the same name."),
)

_MARKS = {"completed": "[x]", "running": "[>]", "pending": "[ ]", "skipped": "[-]", "failed": "[!]"}


def mark(status: str) -> str:
    """Return the box, such as `[x]`, that stands for a status."""
    return _MARKS[status]


def tree_line(work_dir: str, branch: str | None) -> str:
    """Return the line that says where a run's work is."""
    if not os.path.isdir(work_dir):
        return "Its tree is not on this machine." + (f" Its branch is {branch}." if branch else "")
    return f"Its tree: {work_dir}" + (f", on branch {branch}" if branch else "")


def bypass_line(bypass: Bypass) -> str:
    return f"Bypass ({bypass.kind}, {bypass.stage_category}): {bypass.reason}"


def gate_commands(gate: WaitingGate) -> list[str]:
    """Return the commands that show a gate's evidence, approve it and reject it."""
    from kata import Action

    reject = Action(name="reject", arguments={"gate": gate.gate_id, "run": gate.run_id, "reason": "TEXT"})
    return [one.replace(gate.run_id, gate.run_id[:8]) for one in (gate.report, gate.command_to_show, reject.command)]


def show_runs(kata: Invocation, runs: Sequence[RunRow]) -> None:
    """Print a table of runs. It shows their stages only if one of them has several."""
    columns = ["Run", "Status", "Title"]
    rows = [[run.short_id, run.status, run.title] for run in runs]
    if any(len(run.stage_statuses) > 1 for run in runs):
        columns.insert(2, "Stages")
        for row, run in zip(rows, runs, strict=True):
            row.insert(2, " ".join(f"{mark(status)} {stage}" for stage, status in run.stage_statuses.items()))
    kata.table(columns, rows, empty="No runs.")
    for run in runs:
        if run.pull_request:
            kata.say(f"{run.short_id}  {run.pull_request}")


def show_proposals(kata: Invocation, proposals: Sequence[Proposal]) -> None:
    kata.say("Proposals:" if proposals else "No proposals.")
    plans_cycles = not all(cycle.is_unplanned for cycle in kata.project.cycles.all())
    for rank, proposal in enumerate(proposals, 1):
        facts = [proposal.id[:8], proposal.source]
        if plans_cycles and not proposal.is_about_method:
            facts.append(f"appetite {proposal.suggested_appetite:g}%")
        if proposal.status != "open":
            facts.append(proposal.status)
        if sum(other.label == proposal.label for other in proposals) > 1:
            facts += [f"bet {bet_id[:8]}" for bet_id in proposal.related_bet_ids]
        kata.say(f"  {rank}. [{proposal.priority}] {proposal.label} ({', '.join(facts)})\n     {proposal.rationale}")
        if proposal.status == "open":
            kata.say(f"     {command_for(kata.project, proposal)}")


def command_for(project: Project, proposal: Proposal) -> str:
    """Return the command that acts on an open proposal. A draft needs a worker, so without one it is to be read."""
    from kata_plugins.executors.api import usual_choice

    if proposal.change and proposal.trial_kata:
        return f"kata method trial {proposal.id[:8]} --kata {shlex.quote(proposal.trial_kata)}"
    verb = "accept"
    if proposal.change:
        # A setting may be a command that kata will run, so nobody is told to apply one that its title cuts.
        is_shown_whole = proposal.label == proposal.description and proposal.label.isprintable()
        verb = "apply" if is_shown_whole or not proposal.change.config else "show"
    elif proposal.needs_draft:
        verb = "show" if usual_choice(project) is None else "draft"
    return f"kata proposal {verb} {proposal.id[:8]}"


def require_a_person(to: str) -> None:
    """Raise `Blocked` in a worker or a gate command. `to` says what is refused, such as "land work"."""
    if os.environ.get("KATA_RUN"):
        raise Blocked(f"Only a person can {to}, and KATA_RUN is set.", "Ask one to.", code="human-required")


def require_extra(extra: str, *modules: str) -> None:
    """Raise a `KataError` that says how to install one of kata's extras, unless these modules are there."""
    if not all(map(find_spec, modules)):
        hint = f'Run `pip install "/path/to/kata[{extra}]"` or `pip install "kata-engine[{extra}] @ git+URL"`.'
        raise KataError(f"This needs the extra `{extra}`, which is not installed.", hint, code="missing-extra")


pr_option = click.option(
    "--pr/--no-pr", default=None, help="Open a pull request in place of a local merge. Default: `landing.via`."
)
