"""Look back over a cycle's runs: settle each bet's outcome and have each run summarised."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from kata.contexts.cooldown import CooldownContext
from kata.contexts.gaps import GapIndex
from kata.contexts.history import History
from kata.cycle.budget import budget_status
from kata.errors import KataError, warn
from kata.host.calls import Host
from kata.host.results import instance_of, plain, record_of
from kata.models.base import now
from kata.models.cooldown import BetReport, Cooldown, CycleReport, DamagedRun, SettledOutcome
from kata.models.cycle import Bet, BetOutcome, Cycle
from kata.models.frozen import frozen
from kata.models.run import Gap, Landing
from kata.models.summary import GapCounts, RunSummary
from kata.models.usage import BudgetStatus
from kata.run.checkout import landings
from kata.run.state import RunState
from kata.store.state import Store
from kata.workspace import Workspace

#: Told how many runs have been read, and of how many.
Progress = Callable[[int, int], None]
_OUTCOME_BY_STATUS: dict[str, BetOutcome] = {"completed": "complete", "failed": "partial", "running": "partial"}


def summarise_cycle(
    workspace: Workspace,
    host: Host,
    cycles: list[Cycle],
    cycle: Cycle,
    stated: Mapping[str, Bet],
    progress: Progress | None = None,
    gaps: GapIndex | None = None,
) -> tuple[CooldownContext, Cooldown]:
    """Return the context for the analyzers, and the cooldown so far, which has no proposals or sections.

    `cycles` are all of the project's. `stated` holds, by id, the bets whose outcome the user has just given.
    """
    store = workspace.store
    bets, damaged, runs = [], [], []
    for bet in cycle.bets:
        try:
            run_status = "pending"
            if bet.run_id:
                state = RunState(store, store.run(bet.run_id))
                runs.append(state.run)
                # Whoever recorded a gap or a decision has begun, whether or not they started a stage.
                has_records = state.folder.decision_log.exists() or any(stage.gaps for stage in state.stages.values())
                run_status = "running" if state.run.status == "pending" and has_records else state.run.status
            bets.append(stated.get(bet.id) or _with_outcome_of_run(bet, run_status))
        except KataError as error:
            warn(f"The run of '{bet.label}' is damaged and was left out. {error.message}")
            damaged.append(DamagedRun(bet_id=bet.id, run_id=bet.run_id or "", problem=error.message))
            bets.append(stated.get(bet.id, bet))
    cycle = cycle.replace(bets=bets, state="complete")
    gaps = gaps or _gap_index(host, store, [cycle if one.id == cycle.id else one for one in cycles])
    context = CooldownContext(
        cycle=frozen(cycle),
        summaries=[],
        budget=frozen(budget_status(host, store, cycle)),
        work_dir=workspace.work_dir,
        kata_dir=store.path,
        store=store,
        _gaps=gaps,
        _history=history_before(workspace, host, cycles, cycle, gaps),
        damaged_runs=frozen(damaged),
    )
    unreadable = {run.bet_id for run in damaged}
    readable = [bet for bet in context.cycle.bets if bet.run_id and bet.id not in unreadable]
    summaries: list[RunSummary] = []
    for done, bet in enumerate(readable, 1):
        if summary := _summarise(host, context, bet, gaps):
            summaries.append(summary)
        if progress:
            progress(done, len(readable))
    cooldown = Cooldown(
        report=_report(cycle, context.budget, landings(workspace, runs)),
        bet_outcomes=[
            SettledOutcome(
                bet_id=bet.id, outcome=bet.outcome, notes=bet.outcome_notes, derived=bet.outcome == bet.derived_outcome
            )
            for bet in bets
            if bet.outcome != "pending"
        ],
        run_summaries=summaries,
        damaged_runs=damaged,
        generated_at=now(),
    )
    return replace(context, summaries=frozen(summaries)), cooldown


def history_before(
    workspace: Workspace, host: Host, cycles: list[Cycle], cycle: Cycle, gaps: GapIndex | None = None
) -> History:
    index = gaps or _gap_index(host, workspace.store, cycles)
    return History(index, cycles, cycle, lambda past: summarise_cycle(workspace, host, cycles, past, {}, gaps=index)[1])


def _gap_index(host: Host, store: Store, cycles: list[Cycle]) -> GapIndex:
    # A tuple is passed as it is, which saves making a read-only copy of every cycle in a long history.
    return host.first("kata_gap_index", instance_of(GapIndex), store=store, cycles=tuple(cycles)) or GapIndex(store)


def _with_outcome_of_run(bet: Bet, run_status: str) -> Bet:
    """Return the bet with the outcome that its run implies, unless someone has stated one."""
    if bet.outcome not in ("pending", bet.derived_outcome):
        return bet
    derived = _OUTCOME_BY_STATUS.get(run_status)
    return bet.replace(outcome=derived or "pending", derived_outcome=derived)


def _summarise(host: Host, context: CooldownContext, bet: Bet, gaps: GapIndex) -> RunSummary | None:
    run_dir = context.store.run(bet.run_id or "").path
    loaded = host.first("kata_load_run_summary", record_of(RunSummary), bet=bet, run_dir=run_dir, context=context)
    if loaded is None:
        return None
    named = loaded.replace(bet_id=bet.id, run_id=bet.run_id, bet_description=bet.description, bet_title=bet.label)
    summary = frozen(_with_open_gaps(named, gaps))
    facts = host.call("kata_enrich_run_summary", _as_facts, summary=summary, run_dir=run_dir, context=context)
    return summary.replace(extras={**summary.extras, **dict(facts)})


def _as_facts(result: object) -> object:
    return plain(instance_of(dict)(result))


def _with_open_gaps(summary: RunSummary, index: GapIndex) -> RunSummary:
    """Give each gap its id, and leave out those that have been resolved."""

    def still_open(gaps: list[Gap]) -> list[Gap]:
        current = [index.current(gap, summary.run_id) for gap in gaps]
        return [gap for gap in current if gap.resolved_at is None]

    stages = [stage.model_copy(update={"gaps": still_open(stage.gaps)}) for stage in summary.stage_details]
    kept = summary.model_copy(update={"stage_details": stages, "defects": still_open(summary.defects)})
    if len(kept.gaps) == len(summary.gaps):
        return kept
    counts = GapCounts.model_validate(Counter(gap.severity for gap in kept.gaps))
    return kept.replace(gap_count=len(kept.gaps), gaps_by_severity=counts)


def _report(cycle: Cycle, budget: BudgetStatus, branches: Mapping[str, Landing]) -> CycleReport:
    outcomes = Counter(bet.outcome for bet in cycle.bets)
    tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())) or "no bets"
    tokens = f"{budget.tokens_used:,} tokens used" if budget.usage_recorded else "no usage recorded"
    limit = f", of a budget of {cycle.budget.token_budget:,} tokens" if cycle.budget.token_budget else ""
    report = CycleReport(
        cycle_id=cycle.id,
        cycle_name=cycle.name,
        budget=cycle.budget,
        tokens_used=budget.tokens_used,
        cost_used=budget.cost_used,
        usage_recorded=budget.usage_recorded,
        utilization_percent=budget.utilization_percent,
        alert_level=budget.alert_level,
        bets=[
            BetReport(
                bet_id=bet.id,
                description=bet.description,
                title=bet.label,
                appetite=bet.appetite,
                outcome=bet.outcome,
                outcome_notes=bet.outcome_notes,
                pipeline_count=sum(mapping.get("betId") == bet.id for mapping in cycle.pipeline_mappings),
                landing=branches.get(bet.run_id or ""),
            )
            for bet in cycle.bets
        ],
        per_bet=budget.per_bet,
        completion_rate=100 * outcomes["complete"] / len(cycle.bets) if cycle.bets else 0,
        summary=f"Cycle {cycle.label}: {tally}; {tokens}{limit}.",
    )
    states = [bet.landing.state for bet in report.bets if bet.landing and bet.is_unlanded]
    reverted = states.count("reverted")
    for label, count in (("Complete but not landed", len(states) - reverted), ("Landed and reverted", reverted)):
        if count:
            report = report.replace(summary=f"{report.summary} {label}: {count}.")
    return report
