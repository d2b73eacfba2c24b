"""`kata status`."""

import os
from contextlib import suppress

import click

from kata import Invocation, KataError, Project, WaitingGate
from kata_plugins.commands.api import bypass_line, gate_commands, show_runs, tree_line
from kata_plugins.overview.api import Overview, RunRow, Standing, clock, overview

_HEADINGS = {"needs-you": "Needs you:", "working": "Working:", "waiting": "Waiting for something else:"}


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date until Ctrl-C.")
@click.option("--interval", type=click.FloatRange(min=0.05), default=1, help="Seconds between looks. Default: 1.")
@click.pass_obj
def status(kata: Invocation, watch: bool, interval: float) -> None:
    """Show what needs you, and how the runs stand."""
    if watch and kata.json:
        raise click.UsageError("--json gives one document, so it can't be combined with --watch.")
    if watch:
        from kata_plugins.commands import watch as board

        overview(kata.project)  # With no project there is nothing to wait for.
        board.watch(kata, _report, interval)
    else:
        _report(kata)


def _report(kata: Invocation) -> None:
    found = overview(kata.project)
    kata.reply(found, lambda: _show(kata, found))


def _show_standings(kata: Invocation, found: Overview) -> None:
    """Print each run that is not over, beginning with those that need a person."""
    if all(one.state != "needs-you" for one in found.standings):
        kata.say("Nothing needs you.\n")
    proofs = {run.id: f" ({run.proof.proof})" for run in found.runs if run.proof and run.status == "completed"}
    for state, heading in _HEADINGS.items():
        if standings := [one for one in found.standings if one.state == state]:
            kata.say(heading)
            for standing in standings:
                kata.say(f"  {standing.title}{proofs.get(standing.run_id, '')}, since {clock(standing.since)}")
                gates = [gate for gate in found.waiting_for_human if gate.run_id == standing.run_id]
                for line in _lines_for(standing, gates):
                    kata.say(f"    {line}")
            kata.say()


def _lines_for(standing: Standing, gates: list[WaitingGate]) -> list[str]:
    """Return what the run waits for, and under that the commands that move it on."""
    lines = [] if standing.kind == "gate" else [standing.text, *filter(None, [standing.command])]
    for gate in gates:
        lines += [*(gate.reason or "It needs your approval.").splitlines(), *gate_commands(gate)]
    return lines


def _is_active(project: Project, cycle_id: str) -> bool:
    with suppress(KataError):  # The overview has warned of a damaged cycle.
        return project.store.cycle(cycle_id).state == "active"
    return False


def _show(kata: Invocation, found: Overview) -> None:
    _show_standings(kata, found)
    for goal in found.goals or ():
        kata.say(f"{goal}\n")
    cycle = found.active_cycle
    others = sorted({run.cycle_id for run in found.runs if cycle and run.cycle_id != cycle.id})
    others = [other[:8] for other in others if _is_active(kata.project, other)]
    if cycle and (others or not cycle.unplanned):
        kata.say(f"Cycle {cycle.name or cycle.id[:8]} is {cycle.state}. Bets: {cycle.bets}.")
    if others:
        kata.say(f"Also active, and listed here: {', '.join(others)}.")
    if found.runs:
        show_runs(kata, found.runs)
        _show_notes(kata, found.runs)
    elif cycle is None:
        kata.say("No work is under way. Start some with `kata begin TEXT`.")
    if found.knowledge.total:
        kata.say(f"\nLearnings: {found.knowledge.total}.")


def _show_notes(kata: Invocation, runs: list[RunRow]) -> None:
    """Print what the table of runs has no room for: each run's proof, tree, branch, round, bypasses and notices."""
    for run in runs:
        has_landed = run.landing is not None and run.landing.state in ("landed", "reverted")
        proof = run.proof.replace(tests=run.proof.tests | {"proving": []}) if run.proof and has_landed else run.proof
        notes = proof.lines() if proof else []
        changed_nothing = run.status == "completed" and run.landing is not None and run.landing.state == "empty"
        tree_was_removed = changed_nothing and not os.path.isdir(run.work_dir or "")
        if run.work_dir and run.work_dir != str(kata.project.work_dir) and not (has_landed or tree_was_removed):
            notes.append(tree_line(run.work_dir, run.branch))
        if run.landing and not (run.pull_request and run.landing.state in ("unlanded", "landed")):
            notes.append(str(run.landing))
        if run.round > 1 and not has_landed:
            notes.append(f"Round {run.round}.")
        notes += map(bypass_line, run.bypasses)
        for note in (*notes, *run.notices):
            kata.say(f"{run.short_id}  {note}")
