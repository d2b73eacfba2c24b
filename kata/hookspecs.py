"""Every hook, with its calling rule and an example.

Implementations run one at a time, the most local first: project files, then packages, then built-ins.

- *Collect*: every implementation is called, and may return or yield any number of results.
- *First result*: calling stops at the first answer that is not None.
- *Chain*: each implementation is given what the one before it returned.

A hook is a first-result one because its spec says so: the host takes the rule from here.

An implementation names only the arguments that it wants. `settings` is its plugin's own, as
`kata_settings_model` declares them, and `config` is the project's.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Mapping
    from pathlib import Path

    from pydantic import BaseModel

    from kata.contexts.condition import ConditionContext
    from kata.contexts.cooldown import CooldownContext
    from kata.contexts.gaps import GapIndex
    from kata.contexts.prompt import PromptContext
    from kata.contexts.selection import SelectionContext
    from kata.models.bypass import Bypass
    from kata.models.config import Config
    from kata.models.cooldown import Section
    from kata.models.cycle import Bet, Cycle
    from kata.models.decision import Decision
    from kata.models.definitions import Condition, Flavor, Override, Step, Validation
    from kata.models.event import Event
    from kata.models.learning import Learning
    from kata.models.manifest import PromptSection
    from kata.models.methodology import InitOptions, Methodology
    from kata.models.proposal import Drop, MethodChange, Proposal
    from kata.models.resources import Contribution, Resources
    from kata.models.run import CheckedCondition, Run, Verdict
    from kata.models.summary import RunSummary
    from kata.models.usage import OutsideSpend
    from kata.store.state import Store

#: A `kata.Project`. That class stands above the hooks, so it can't be named here.
Project = Any
#: An instance of the plugin's own model.
Settings = Any

#: The decorator that marks a function as the spec of a hook that a plugin declares.
hookspec = pluggy.HookspecMarker("kata")
#: The decorator that marks a function as a plugin's hook.
hookimpl = pluggy.HookimplMarker("kata")


@hookspec
def kata_aggregate_resources(
    flavor: Flavor | None, steps: list[Step], step: Step | None, settings: Settings, config: Config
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
def kata_merge_resources(contributions: list[Contribution], settings: Settings, config: Config) -> Resources | None:
    """First result: make one set of resources out of all that was offered.

    @hookimpl
    def kata_merge_resources(contributions):
        return next((c.resources for c in contributions if c.origin == "current-step"), None)
    """


@hookspec(firstresult=True)
def kata_load_run_summary(
    bet: Bet, run_dir: Path, context: CooldownContext, settings: Settings, config: Config
) -> RunSummary | None:
    """First result: summarise a bet's run. `context.summaries` is still empty.

    @hookimpl
    def kata_load_run_summary(bet, run_dir):
        if (run_dir / "imported.txt").exists():
            return RunSummary(bet_id=bet.id, run_id=run_dir.name, bet_description=bet.description)
    """


@hookspec
def kata_enrich_run_summary(
    summary: RunSummary, run_dir: Path, context: CooldownContext, settings: Settings, config: Config
) -> dict[str, object] | None:
    """Collect: add JSON facts to a summary. They land in `summary.extras[<your plugin's name>]`.

    @hookimpl
    def kata_enrich_run_summary(run_dir):
        return {"notes": len(list(run_dir.rglob("*.md")))}
    """


@hookspec
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterable[Proposal] | None:
    """Collect: propose work for the next cycle.

    @hookimpl
    def kata_analyze(context):
        for run in context.summaries:
            if not run.artifact_paths:
                yield Proposal(description=f"Write up: {run.bet_label}", priority="low",
                               rationale="The run recorded no artifact.", source="no-artifacts",
                               related_bet_ids=[run.bet_id])
    """


@hookspec(firstresult=True)
def kata_adjust_proposal(
    proposal: Proposal, context: CooldownContext, settings: Settings, config: Config
) -> Proposal | Drop | None:
    """Chain: return a changed proposal, `DROP` to remove it, or None to leave it. Its id never changes.

    @hookimpl
    def kata_adjust_proposal(proposal):
        if "security" in proposal.description.lower():
            return proposal.replace(priority="high")
    """


@hookspec(firstresult=True)
def kata_proposal_key(
    proposal: Proposal, kept: Mapping[Hashable, Proposal], context: CooldownContext, settings: Settings, config: Config
) -> Hashable:
    """First result: the key by which duplicates are found.

    `kept` holds the higher-ranked proposals by key. Returning one of those keys merges this proposal into that one.

        @hookimpl
        def kata_proposal_key(proposal):
            return "all-learnings" if proposal.source == "learning" else None
    """


@hookspec(firstresult=True)
def kata_merge_proposals(
    kept: Proposal, duplicate: Proposal, context: CooldownContext, settings: Settings, config: Config
) -> Proposal | None:
    """First result: what `kept` becomes when `duplicate` is merged into it.

    Kata then adds the bets and evidence of both, and the duplicate's rationale if yours is still that of `kept`.
    A proposal that continues a bet is never merged into one that does not continue that bet.

        @hookimpl
        def kata_merge_proposals(kept, duplicate):
            return kept.replace(suggested_appetite=max(kept.suggested_appetite, duplicate.suggested_appetite))
    """


@hookspec(firstresult=True)
def kata_proposal_rank(
    proposal: Proposal, context: CooldownContext, settings: Settings, config: Config
) -> float | None:
    """First result: a number; lower comes first within a priority. With no answer it ranks last, by source.

    @hookimpl
    def kata_proposal_rank(proposal):
        return -1 if proposal.suggested_appetite <= 5 else None
    """


@hookspec
def kata_report_sections(context: CooldownContext, settings: Settings, config: Config) -> Iterable[Section] | None:
    """Collect: add titled tables to the cooldown.

    @hookimpl
    def kata_report_sections(context):
        rows = [[run.bet_label, len(run.artifact_paths)] for run in context.summaries]
        yield Section(title="Artifacts", columns=["Bet", "Count"], rows=rows)
    """


@hookspec
def kata_learnings(context: CooldownContext, settings: Settings, config: Config) -> Iterable[Learning] | None:
    """Collect: learnings to store. A repeated cooldown revises them, and archives any that no longer hold.

    @hookimpl
    def kata_learnings(context):
        if len(context.cycle.bets) > 8:
            yield Learning(category="planning", content="More than eight bets were taken on.", confidence=0.5)
    """


@hookspec(firstresult=True)
def kata_change_basis(change: MethodChange, store: Store, settings: Settings, config: Config) -> dict[str, str] | None:
    """First result: the `based_on` of a proposal's change. Applying it is refused if these digests no longer hold.

    @hookimpl
    def kata_change_basis(change):
        return {} if change.config and not change.files else None
    """


@hookspec(firstresult=True)
def kata_gap_index(store: Store, cycles: list[Cycle], settings: Settings, config: Config) -> GapIndex | None:
    """First result: a `GapIndex` that knows which gaps are one problem, and which are resolved.

    class ByFirstWord(GapIndex):
        def key(self, description):
            return description.split()[0].lower()

    @hookimpl
    def kata_gap_index(store):
        return ByFirstWord(store)
    """


@hookspec
def kata_outside_usage(cycle: Cycle, store: Store, settings: Settings, config: Config) -> Iterable[OutsideSpend] | None:
    """Collect: what a cycle's bets spent that is in no run's usage log. It counts toward their budgets.

    @hookimpl
    def kata_outside_usage(cycle):
        return [OutsideSpend(bet_id=bet.id, cost=2.5) for bet in cycle.bets if bet.run_id]
    """


@hookspec
def kata_event(event: Event, project: Project, settings: Settings, config: Config) -> None:
    """Collect: hear of an event once it is stored. No lock is held, and a failure is only a warning.

    @hookimpl
    def kata_event(event, project):
        if event.type == "run-completed":
            (project.work_dir / "last-run.txt").write_text(event.run_id)
    """


@hookspec(firstresult=True)
def kata_refuse_bypass(bypass: Bypass, run: Run, settings: Settings, config: Config) -> str | None:
    """First result: a reason to refuse a force, a skip or `--yolo`. An implementation that raises refuses too.

    `bypass` is what would be recorded. The run is locked meanwhile, so write nothing to it.

        @hookimpl
        def kata_refuse_bypass(bypass, config):
            if bypass.kind == "stage-skip" and config.stage_kind(bypass.stage_category) == "review":
                return "Every change is reviewed."
    """


@hookspec(firstresult=True)
def kata_doubt_decision(
    decision: Decision, overrides: list[Override], run: Run, settings: Settings, config: Config
) -> str | bool | None:
    """First result: why a decision needs approval, or False if it needs none. One that raises is a doubt.

    A doubt raises a confidence gate, which an agent may clear too.
    `overrides` has the flavor's override for each step that the decision may belong to.
    The run is locked meanwhile, so write nothing to it.

        @hookimpl
        def kata_doubt_decision(decision):
            if decision.decision_type == "licence":
                return f"A change of licence to {decision.selection}"
    """


@hookspec
def kata_prompt_sections(context: PromptContext, settings: Settings, config: Config) -> Iterable[PromptSection] | None:
    """Collect: add titled sections to a step's prompt, after the step's own text.

    @hookimpl
    def kata_prompt_sections(context, config):
        if config.stage_kind(context.stage) == "build":
            yield PromptSection(title="House Style", text="Prefer small functions.")
    """


@hookspec(firstresult=True)
def kata_check_condition(
    condition: Condition, context: ConditionContext, dry: bool, settings: Settings, config: Config
) -> Verdict | bool | None:
    """First result: judge a gate condition, or return None for a type that is not yours.

    With `dry`, do nothing that has a side effect or takes long: answer `undetermined`. A check that
    raises is unmet, and so is a type that nobody answers for. `human-approved` never reaches a plugin.

        @hookimpl
        def kata_check_condition(condition, context):
            if condition.type == "has-changelog":
                return (context.work_dir / "CHANGELOG.md").exists()
    """


@hookspec
def kata_check_work(
    checks: list[CheckedCondition], context: ConditionContext, settings: Settings, config: Config
) -> Iterable[CheckedCondition] | None:
    """Collect: more verdicts on work that has met a step's exit conditions, or the run's last check.

    `checks` are those conditions' verdicts. It is called whatever the method says, with no lock held. One that
    raises is unmet. A verdict with an `approval` asks a person, and no `--force` passes it.

        @hookimpl
        def kata_check_work(context):
            if (context.work_dir / "migration.sql").exists():
                yield CheckedCondition(type="migration", status="unmet", approval="migration",
                                       detail="It changes the database.")
    """


@hookspec(firstresult=True)
def kata_select_flavors(context: SelectionContext, settings: Settings, config: Config) -> list[str] | None:
    """First result: the flavors that a stage starts with when none is named.

    @hookimpl
    def kata_select_flavors(context):
        if context.stage == "build" and "bug" in context.run.bet_prompt.lower():
            return ["fix"]
    """


@hookspec
def kata_validate_flavor(
    flavor: Flavor, steps: Mapping[str, Step], settings: Settings, config: Config
) -> Validation | None:
    """Collect: what is wrong with a flavor. `steps` has those that are defined, in order, by their names in it.

    @hookimpl
    def kata_validate_flavor(steps):
        return Validation(errors=[f"Step {name} has no exit gate." for name in steps if not steps[name].exit_gate])
    """


@hookspec
def kata_methodologies(settings: Settings, config: Config) -> Iterable[Methodology] | None:
    """Collect: methodologies for `kata init`. Each is a folder laid out as `.kata/` is.

    @hookimpl
    def kata_methodologies():
        yield Methodology(name="ours", path=Path(__file__).parent / "method")
    """


@hookspec
def kata_init(project: Project, options: InitOptions, settings: Settings, config: Config) -> Iterable[str] | None:
    """Collect: take part in `kata init`, and give lines to show the user. It may be run again, so reset nothing.

    @hookimpl
    def kata_init(project):
        if project.install("prompts/house-style.md", "Prefer small functions."):
            yield "Added the house style."
    """


@hookspec
def kata_config_sections() -> Mapping[str, type[BaseModel]] | None:
    """Before the config is read: the top-level sections of `config.json` that a package owns, with their models.

    Only a package whose entry point lists this hook is asked, even if it is disabled.

        class Deploys(Model):
            region: str = "eu"

        @hookimpl
        def kata_config_sections():
            return {"deploys": Deploys}
    """


@hookspec
def kata_addhooks(pluginmanager: pluggy.PluginManager) -> None:
    """Per plugin: declare hooks for other plugins to implement.

    class Specs:
        @hookspec
        def kata_reviewers(self, run):
            "Collect: the names of those who should review a run."

    @hookimpl
    def kata_addhooks(pluginmanager):
        pluginmanager.add_hookspecs(Specs)
    """


@hookspec
def kata_settings_model(config: Config) -> type[BaseModel] | None:
    """Per plugin: the pydantic model that checks `plugins.settings.<your plugin's name>`.

    class Settings(BaseModel):
        limit: int = 3

    @hookimpl
    def kata_settings_model():
        return Settings
    """
