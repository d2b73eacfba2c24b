"""Pieces of text that more than one command shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kata.cli.invocation import Invocation
from kata.run import actions

if TYPE_CHECKING:
    from kata.models.bypass import Bypass
    from kata.models.proposal import Proposal
    from kata.models.run_views import RunRow
    from kata.run.approvals import WaitingGate

_MARKS = {"completed": "[x]", "running": "[>]", "pending": "[ ]", "skipped": "[-]", "failed": "[!]"}


def mark(status: str) -> str:
    return _MARKS[status]


def tree_line(work_dir: str, branch: str | None) -> str:
    return f"Its tree: {work_dir}" + (f", on branch {branch}" if branch else "")


def bypass_line(bypass: Bypass) -> str:
    return f"Bypass ({bypass.kind}, {bypass.stage_category}): {bypass.reason}"


def show_waiting(kata: Invocation, gates: Sequence[WaitingGate]) -> None:
    kata.say("Waiting for a human:" if gates else "Nothing waits for a human.")
    for gate in gates:
        kata.say(f"  {gate.title} ({gate.stage}): {gate.reason or gate.gate_type}")
        answer = " --note ANSWER" if gate.gate_type == "question" else ""
        reject = actions.reject(gate.run_id, gate).command
        kata.say(f"    {gate.report}\n    {gate.command}{answer}\n    {reject}")


def show_runs(kata: Invocation, runs: Sequence[RunRow]) -> None:
    rows = [
        [
            run.short_id,
            run.status,
            " ".join(f"{mark(s)} {stage}" for stage, s in run.stage_statuses.items()),
            run.title,
        ]
        for run in runs
    ]
    kata.table(["Run", "Status", "Stages", "Bet"], rows, empty="No runs.")


def show_run_notes(kata: Invocation, runs: Sequence[RunRow]) -> None:
    """What the table of runs has no room for: another tree, its branch, rounds, bypasses and notices."""
    for run in runs:
        notes = []
        has_landed = run.landing is not None and run.landing.state == "landed"
        if run.work_dir and run.work_dir != str(kata.project.work_dir) and not has_landed:
            notes.append(tree_line(run.work_dir, run.branch))
        if run.landing:
            notes.append(str(run.landing))
        if run.round > 1:
            notes.append(f"Round {run.round}.")
        notes += map(bypass_line, run.bypasses)
        for note in (*notes, *run.notices):
            kata.say(f"{run.short_id}  {note}")


def show_proposals(kata: Invocation, proposals: Sequence[Proposal]) -> None:
    kata.say("Proposals:" if proposals else "No proposals.")
    for rank, proposal in enumerate(proposals, 1):
        verdict = "" if proposal.status == "open" else f", {proposal.status}"
        facts = f"{proposal.id[:8]}, {proposal.source}, appetite {proposal.suggested_appetite:g}%{verdict}"
        if sum(other.label == proposal.label for other in proposals) > 1:
            facts += "".join(f", bet {bet_id[:8]}" for bet_id in proposal.related_bet_ids)
        kata.say(f"  {rank}. [{proposal.priority}] {proposal.label} ({facts})\n     {proposal.rationale}")
        if proposal.change and proposal.status == "open":
            kata.say(f"     It carries a change to the method: kata proposal show {proposal.id[:8]}")
