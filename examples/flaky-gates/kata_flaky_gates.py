"""Propose fixing each gate command that both passed and failed on the same files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kata import CooldownContext, Evidence, GateChecked, Proposal, RunSummary, hookimpl


@dataclass(frozen=True)
class CommandResult:
    """What one gate command did at one check."""

    command: str
    tree: str
    passed: bool
    bet_id: str
    description: str


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    by_command: dict[str, list[CommandResult]] = defaultdict(list)
    for summary in context.summaries:
        for result in _command_results(context, summary):
            by_command[result.command].append(result)

    for command, results in by_command.items():
        passed_on = {result.tree for result in results if result.passed}
        failed_on = {result.tree for result in results if not result.passed}
        flaky_trees = passed_on & failed_on
        if flaky_trees:
            yield _proposal(command, [result for result in results if result.tree in flaky_trees])


def _command_results(context: CooldownContext, summary: RunSummary) -> Iterator[CommandResult]:
    for event in context.events(summary.run_id):
        # Without a tree id, a flaky command can't be told from one whose failure was fixed.
        if not isinstance(event, GateChecked) or event.tree is None:
            continue
        for condition in event.conditions:
            if condition.type != "command-passes" or not condition.facts:
                continue
            yield CommandResult(
                command=condition.facts["command"],
                tree=event.tree,
                # `event.passed` is about the whole gate, and is also true when the gate was forced.
                passed=condition.status == "met",
                bet_id=summary.bet_id,
                description=f"{event.place}, on tree {event.tree[:12]}: {condition.detail}",
            )


def _proposal(command: str, results: list[CommandResult]) -> Proposal:
    failures = sum(not result.passed for result in results)
    return Proposal(
        description=f"Fix the flaky gate command `{command}`",
        rationale=f"It failed {failures} of {len(results)} checks on files that it also passed on.",
        priority="medium",
        source="flaky-gates",
        subject=command,
        related_bet_ids=list(dict.fromkeys(result.bet_id for result in results)),
        evidence=[Evidence(kind="gate-check", text=result.description, bet_id=result.bet_id) for result in results],
    )
