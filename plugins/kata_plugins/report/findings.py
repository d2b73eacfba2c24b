"""Gather what a cycle's report says, whatever its format."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from kata import Bet, Cooldown, Cycle, Evidence, InvalidInput, KataError, Project, Section, now
from kata_plugins.delivery.api import EARLIER_CYCLES, TITLE, as_they_stand, delivery_section
from kata_plugins.improve.api import present_effects, with_effects
from kata_plugins.overview.api import open_standings
from kata_plugins.report import charts, first_screen

#: The title of a section that the report leaves out, because it gives a reader nothing to act on.
_DECISION_COUNTS = "Decisions by stage"


@dataclass(frozen=True)
class BetRow:
    bet: Bet
    outcome: str
    #: The status of each stage that its run has.
    stages: Mapping[str, str]
    #: The state of its branch in words, if the bet is complete but has not landed.
    unlanded: str = ""


@dataclass(frozen=True)
class Findings:
    title: str
    #: The sentence under the title, which says what work the report covers.
    period: str
    #: The first screen, by each answer's id on the page.
    answers: dict[str, first_screen.Answer]
    #: Whether `kata ui` serves it, so that it can link to the other pages.
    is_in_ui: bool
    cycle: Cycle
    cooldown: Cooldown
    #: No cooldown is stored, so this is what one would find now.
    provisional: bool
    #: The share that was merged as delivered, as it stands now and not as the cooldown stored it.
    delivered: Section | None
    #: Those that give a verdict on the whole cycle come first.
    sections: list[Section]
    stages: list[str]
    bets: list[BetRow]
    #: Why the report may be incomplete.
    problems: list[str]
    confidence: list[charts.Band]
    gaps: list[charts.GapBar]
    spend: list[charts.SpendBar]
    evidence_text: Callable[[Evidence], str]


def gather_cycle(project: Project, ref: str, *, is_in_ui: bool = False) -> Findings:
    """Read a cycle's record. Nothing is written."""
    cycle = project.cycles.get(ref)
    if cycle.state == "planning":
        raise InvalidInput(
            f"Cycle {cycle.label} has not started, so there is nothing to report.",
            f"Start it with `kata cycle start {cycle.id[:8]}`.",
        )
    stored = project.cooldowns.get(cycle.id) if cycle.state == "complete" else None
    cooldown = stored or project.store.masked(project.cooldowns.run(cycle.id, dry_run=True))
    earlier = list(islice(project.cooldowns.before(cycle.id), EARLIER_CYCLES))
    bets = _bets(project, cycle, cooldown)
    names = {bet.id: bet.label for bet in cycle.bets}
    # Where nobody planned a cycle, nobody asks whether another is needed.
    left_out = (TITLE, _DECISION_COUNTS, "Convergence") if cycle.is_unplanned else (TITLE, _DECISION_COUNTS)
    recent = as_they_stand(project.kata_dir, [*reversed(earlier), cooldown])
    delivered, standings = delivery_section(recent), open_standings(project)
    effects = present_effects(project.store, cooldown)
    sections = [with_effects(one, effects) for one in cooldown.sections if one.title not in left_out]
    project_name = project.config.project.name or project.kata_dir.resolve().parent.name
    return Findings(
        title=f"{project_name}: {cycle.name}" if cycle.name else project_name,
        period=_period(cycle, stored),
        answers={
            "merged": first_screen.what_was_merged(cycle, recent[-1]),
            "share": first_screen.share_as_delivered(recent),
            "waiting": first_screen.what_waits([project.store.masked(one) for one in standings]),
            "changes": first_screen.which_change_helped(effects),
            "next": first_screen.what_to_do_next(project, cycle, standings),
        },
        is_in_ui=is_in_ui,
        cycle=cycle,
        cooldown=cooldown,
        provisional=stored is None,
        delivered=delivered,
        sections=sorted([delivered, *sections] if delivered else sections, key=lambda one: not one.headline),
        stages=project.config.in_stage_order(stage for row in bets for stage in row.stages),
        bets=bets,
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


def _period(cycle: Cycle, stored: Cooldown | None) -> str:
    first, today = cycle.created_at.date(), now().date()
    last = stored.generated_at.date() if stored else today
    days = f"The work of {first}" if first == last else f"The work from {first} to {last}"
    return f"{days}." if last == today else f"{days}, as it stands on {today}."


def _bets(project: Project, cycle: Cycle, cooldown: Cooldown) -> list[BetRow]:
    stages = {run.id: run.stage_statuses for run in project.runs.all(cycle=cycle.id)}
    outcomes = {bet.bet_id: bet.outcome for bet in cooldown.report.bets}
    unlanded = {bet.bet_id: str(bet.landing) for bet in cooldown.report.bets if bet.is_unlanded}
    return [
        BetRow(bet, outcomes.get(bet.id, bet.outcome), stages.get(bet.run_id or "", {}), unlanded.get(bet.id, ""))
        for bet in cycle.bets
    ]


def evidence_text(project: Project, item: Evidence) -> str:
    """A gap that several bets met has the same text each time, so its bet is named."""
    if item.kind == "gap" and item.cycle_id:
        with suppress(KataError):  # The cycle may be gone.
            for bet in project.store.cycle(item.cycle_id).bets:
                if bet.id == item.bet_id:
                    return f"{item.text} (in {bet.label})"
    return item.text
