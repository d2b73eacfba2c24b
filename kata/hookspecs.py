"""Every hook, with its calling rule and an example.

Implementations run one at a time, the most local first: project files, then packages, then built-ins.

- *Collect*: every implementation is called, and may return or yield any number of results.
- *First result*: calling stops at the first answer that is not None.
- *Chain*: each implementation is given what the one before it returned.

An implementation names only the arguments that it wants. Any hook may also ask for `settings`
(its plugin's own) and `config`, and one that takes part in a cooldown may ask for `context`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Mapping
    from pathlib import Path

    from pydantic import BaseModel

    from kata.contexts.condition import ConditionContext
    from kata.contexts.cooldown import CooldownContext
    from kata.engine.execution import Executor
    from kata.engine.method.init import InitOptions, Methodology
    from kata.engine.run.selection import SelectionContext
    from kata.models.cooldown import Section
    from kata.models.cycle import Bet
    from kata.models.definitions import Condition, Flavor, Step
    from kata.models.learning import Learning
    from kata.models.proposal import Drop, Proposal
    from kata.models.resources import Contribution, Resources
    from kata.models.run import Verdict
    from kata.models.summary import RunSummary
    from kata.project import Project

hookspec = pluggy.HookspecMarker("kata")
hookimpl = pluggy.HookimplMarker("kata")


@hookspec
def kata_aggregate_resources(
    flavor: Flavor | None, steps: list[Step], step: Step | None
) -> Iterable[Contribution] | None:
    """Collect: offer resources for a step.

    `steps` are the flavor's steps that are defined. `flavor` is None when it has no definition,
    and `step` is None when the flavor is inspected as a whole.

        @hookimpl
        def kata_aggregate_resources(flavor):
            if flavor and flavor.stage_category == "build":
                yield Contribution(resources=Resources(tools=[Tool(name="lint", command="make lint")]))
    """


@hookspec(firstresult=True)
def kata_merge_resources(contributions: list[Contribution]) -> Resources | None:
    """First result: make one set of resources out of all that was offered.

    @hookimpl
    def kata_merge_resources(contributions):
        return next((c.resources for c in contributions if c.origin == "current-step"), None)
    """


@hookspec(firstresult=True)
def kata_load_run_summary(bet: Bet, run_dir: Path, context: CooldownContext) -> RunSummary | None:
    """First result: summarise a bet's run. `context.summaries` is still empty.

    @hookimpl
    def kata_load_run_summary(bet, run_dir):
        if (run_dir / "imported.txt").exists():
            return RunSummary(bet_id=bet.id, run_id=run_dir.name, bet_description=bet.description)
    """


@hookspec
def kata_enrich_run_summary(summary: RunSummary, run_dir: Path, context: CooldownContext) -> dict[str, object] | None:
    """Collect: add JSON facts to a summary. They land in `summary.extras[<your plugin's name>]`.

    @hookimpl
    def kata_enrich_run_summary(run_dir):
        return {"notes": len(list(run_dir.rglob("*.md")))}
    """


@hookspec
def kata_analyze(context: CooldownContext) -> Iterable[Proposal] | None:
    """Collect: propose work for the next cycle.

    @hookimpl
    def kata_analyze(context):
        for run in context.summaries:
            if not run.artifact_paths:
                yield Proposal(description=f"Write up: {run.bet_description}", priority="low",
                               rationale="The run recorded no artifact.", source="no-artifacts",
                               related_bet_ids=[run.bet_id])
    """


@hookspec
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext) -> Proposal | Drop | None:
    """Chain: return a changed proposal, `DROP` to remove it, or None to leave it. Its id never changes.

    @hookimpl
    def kata_adjust_proposal(proposal):
        if "security" in proposal.description.lower():
            return proposal.replace(priority="high")
    """


@hookspec(firstresult=True)
def kata_proposal_key(proposal: Proposal, kept: Mapping[Hashable, Proposal], context: CooldownContext) -> Hashable:
    """First result: the key by which duplicates are found.

    `kept` holds the higher-ranked proposals by key. Returning one of those keys merges this proposal into that one.

        @hookimpl
        def kata_proposal_key(proposal):
            return "all-learnings" if proposal.source == "learning" else None
    """


@hookspec(firstresult=True)
def kata_proposal_rank(proposal: Proposal, context: CooldownContext) -> float | None:
    """First result: a number; lower comes first within a priority. With no answer it ranks last, by source.

    @hookimpl
    def kata_proposal_rank(proposal):
        return -1 if proposal.suggested_appetite <= 5 else None
    """


@hookspec
def kata_report_sections(context: CooldownContext) -> Iterable[Section] | None:
    """Collect: add titled tables to the cooldown.

    @hookimpl
    def kata_report_sections(context):
        rows = [[run.bet_description, len(run.artifact_paths)] for run in context.summaries]
        yield Section(title="Artifacts", columns=["Bet", "Count"], rows=rows)
    """


@hookspec
def kata_learnings(context: CooldownContext) -> Iterable[Learning] | None:
    """Collect: learnings to store. A repeated cooldown revises them, and archives any that no longer hold.

    @hookimpl
    def kata_learnings(context):
        if len(context.cycle.bets) > 8:
            yield Learning(category="planning", content="More than eight bets were taken on.", confidence=0.5)
    """


@hookspec(firstresult=True)
def kata_check_condition(condition: Condition, context: ConditionContext, dry: bool) -> Verdict | bool | None:
    """First result: judge a gate condition, or return None for a type that is not yours.

    With `dry`, do nothing that has a side effect or takes long: answer `undetermined`. A check that
    raises is unmet, and so is a type that nobody answers for. `human-approved` never reaches a plugin.

        @hookimpl
        def kata_check_condition(condition, context):
            if condition.type == "has-changelog":
                return (context.work_dir / "CHANGELOG.md").exists()
    """


@hookspec(firstresult=True)
def kata_select_flavors(context: SelectionContext) -> list[str] | None:
    """First result: the flavors that a stage starts with when none is named.

    @hookimpl
    def kata_select_flavors(context):
        if context.stage == "build" and "bug" in context.run.bet_prompt.lower():
            return ["fix"]
    """


@hookspec
def kata_methodologies() -> Iterable[Methodology] | None:
    """Collect: methodologies for `kata init`. Each is a folder of stages/, flavors/, katas/ and prompts/.

    @hookimpl
    def kata_methodologies():
        yield Methodology(name="ours", path=Path(__file__).parent / "method")
    """


@hookspec
def kata_init(project: Project, options: InitOptions) -> Iterable[str] | None:
    """Collect: take part in `kata init`, and give lines to show the user. It may be run again, so reset nothing.

    @hookimpl
    def kata_init(project):
        if project.install("prompts/house-style.md", "Prefer small functions."):
            yield "Added the house style."
    """


@hookspec
def kata_executors() -> Iterable[Executor] | None:
    """Collect: named workers for `kata run drive`. Of two with one name, the more local is used.

    @hookimpl
    def kata_executors():
        def write_stubs(assignment):
            for output in assignment.manifest.outputs:
                Path(output.path).write_text("To be written.")
            return WorkReport(summary="Left a stub of each artifact.")

        yield Executor(name="stubs", run=write_stubs)
    """


@hookspec
def kata_settings_model() -> type[BaseModel] | None:
    """Per plugin: the pydantic model that checks `plugins.settings.<your plugin's name>`.

    class Settings(BaseModel):
        limit: int = 3

    @hookimpl
    def kata_settings_model():
        return Settings
    """
