"""What a report says, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from kata import Bet, Cooldown, Cycle, Evidence, InvalidInput, Project, Section, to_json
from kata_plugins.report import charts
from kata_plugins.report.evidence import evidence_text

_EARLIER_CYCLES = 7


@dataclass(frozen=True)
class BetRow:
    bet: Bet
    outcome: str
    #: The status of each stage that its run has.
    stages: Mapping[str, str]
    #: What is to be said of its branch, if it is complete but has not landed.
    unlanded: str = ""


@dataclass(frozen=True)
class Findings:
    cycle: Cycle
    cooldown: Cooldown
    #: No cooldown is stored, so this is what one would find now.
    provisional: bool
    verdicts: list[Section]
    sections: list[Section]
    stages: list[str]
    bets: list[BetRow]
    #: As `kata gate list --json` gives them.
    gates: list[dict[str, Any]]
    #: Why the report may be incomplete.
    problems: list[str]
    confidence: list[charts.Band]
    gaps: list[charts.GapBar]
    spend: list[charts.SpendBar]
    evidence_text: Callable[[Evidence], str]


def gather(project: Project, ref: str) -> Findings:
    """Read a cycle's record. Nothing is written."""
    cycle = project.cycles.get(ref)
    if cycle.state == "planning":
        raise InvalidInput(
            f"Cycle {cycle.label} has not started, so there is nothing to report.",
            f"Start it with `kata cycle start {cycle.id[:8]}`.",
        )
    stored = project.cooldowns.get(cycle.id) if cycle.state == "complete" else None
    cooldown = stored or project.cooldowns.run(cycle.id, dry_run=True)
    earlier = list(islice(project.cooldowns.before(cycle.id), _EARLIER_CYCLES))
    bets = _bets(project, cycle, cooldown)
    names = {bet.id: bet.label for bet in cycle.bets}
    sections = [_with_titles(section, cycle) for section in cooldown.sections]
    return Findings(
        cycle=cycle,
        cooldown=cooldown,
        provisional=stored is None,
        verdicts=[section for section in sections if section.headline],
        sections=[section for section in sections if not section.headline],
        stages=project.config.in_stage_order(stage for row in bets for stage in row.stages),
        bets=bets,
        gates=to_json(project.gates.pending(cycle=cycle.id)),
        problems=[
            *(
                f"The run of '{names.get(run.bet_id, run.bet_id)}' is damaged and was left out. {run.problem}"
                for run in cooldown.damaged_runs
            ),
            *map(str, cooldown.diagnostics),
        ],
        confidence=charts.confidence(cooldown),
        gaps=charts.gaps([*reversed(earlier), cooldown]),
        spend=charts.spend(cooldown),
        evidence_text=partial(evidence_text, project),
    )


def _with_titles(section: Section, cycle: Cycle) -> Section:
    """A cooldown stored by kata 0.1.0 has each bet's whole text in its tables."""
    rows = section.rows
    for bet in cycle.bets:
        if bet.title is None and bet.description != bet.label:
            rows = [
                [cell.replace(bet.description, bet.label) if isinstance(cell, str) else cell for cell in row]
                for row in rows
            ]
    return section.replace(rows=rows)


def _bets(project: Project, cycle: Cycle, cooldown: Cooldown) -> list[BetRow]:
    stages = {run.id: run.stage_statuses for run in project.runs.all(cycle=cycle.id)}
    outcomes = {bet.bet_id: bet.outcome for bet in cooldown.report.bets}
    unlanded = {bet.bet_id: str(bet.landing) for bet in cooldown.report.bets if bet.is_unlanded}
    return [
        BetRow(bet, outcomes.get(bet.id, bet.outcome), stages.get(bet.run_id or "", {}), unlanded.get(bet.id, ""))
        for bet in cycle.bets
    ]
