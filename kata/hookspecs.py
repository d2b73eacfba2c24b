"""The core's hooks. docs/hooks.md gives the calling rules, and each hook's details with an example.

An implementation names only the arguments that it wants. Besides those of its spec, it may ask for `project`, `config`
and its plugin's own `settings`, unless the hook is called before those are known.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Mapping, Sequence
    from pathlib import Path

    from pydantic import BaseModel

    from kata import Confinement, Project, RunState, WaitingGate
    from kata.contexts.condition import ConditionContext
    from kata.contexts.cooldown import CooldownContext
    from kata.contexts.gaps import GapIndex
    from kata.contexts.prompt import PromptContext
    from kata.contexts.selection import SelectionContext
    from kata.models.config import Config
    from kata.models.cooldown import Section
    from kata.models.cycle import Bet, Cycle
    from kata.models.decision import Decision
    from kata.models.definitions import Condition, Contribution, Flavor, Override, Resources, Step, Validation
    from kata.models.event import Bypass, Event
    from kata.models.learning import Learning
    from kata.models.manifest import PromptSection
    from kata.models.methodology import InitOptions, Methodology
    from kata.models.proposal import Drop, MethodChange, Proposal
    from kata.models.run import CheckedCondition, Checkout, Landing, Run, Verdict
    from kata.models.summary import RunSummary
    from kata.models.usage import OutsideSpend
    from kata.store.runs import RunFolder
    from kata.store.state import Store

#: The decorator that marks a function as the spec of a hook that a plugin declares.
hookspec = pluggy.HookspecMarker("kata")
#: The decorator that marks a function as a plugin's hook.
hookimpl = pluggy.HookimplMarker("kata")


@hookspec
def kata_aggregate_resources(
    flavor: Flavor | None, steps: list[Step], step: Step | None
) -> Iterable[Contribution] | None:
    """Collect: offer resources for a step."""


@hookspec(firstresult=True)
def kata_merge_resources(contributions: list[Contribution]) -> Resources | None:
    """First result: make one set of resources out of all that was offered."""


@hookspec(firstresult=True)
def kata_load_run_summary(bet: Bet, run_dir: Path, context: CooldownContext) -> RunSummary | None:
    """First result: summarise a bet's run. `context.summaries` is still empty."""


@hookspec
def kata_enrich_run_summary(summary: RunSummary, run_dir: Path, context: CooldownContext) -> dict[str, object] | None:
    """Collect: add JSON facts to a summary. They land in `summary.extras[<your plugin's name>]`."""


@hookspec
def kata_analyze(context: CooldownContext) -> Iterable[Proposal] | None:
    """Collect: propose work for the next cycle."""


@hookspec(firstresult=True)  # Each implementation gives at most one result, but the cooldown asks them all.
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext) -> Proposal | Drop | None:
    """Chain: return a changed proposal, `DROP` to remove it, or None to leave it. Its id never changes."""


@hookspec(firstresult=True)
def kata_proposal_key(proposal: Proposal, kept: Mapping[Hashable, Proposal], context: CooldownContext) -> Hashable:
    """First result: the key by which duplicates are found."""


@hookspec(firstresult=True)
def kata_merge_proposals(kept: Proposal, duplicate: Proposal, context: CooldownContext) -> Proposal | None:
    """First result: what `kept` becomes when `duplicate` is merged into it."""


@hookspec(firstresult=True)
def kata_proposal_rank(proposal: Proposal, context: CooldownContext) -> float | None:
    """First result: a number; lower comes first within a priority. With no answer it ranks last, by source."""


@hookspec
def kata_report_sections(context: CooldownContext) -> Iterable[Section] | None:
    """Collect: add titled tables to the cooldown."""


@hookspec
def kata_learnings(context: CooldownContext) -> Iterable[Learning] | None:
    """Collect: learnings to store. A repeated cooldown revises them, and archives any that no longer hold."""


@hookspec(firstresult=True)
def kata_change_basis(change: MethodChange, store: Store) -> dict[str, str] | None:
    """First result: the `based_on` of a proposal's change. Applying it is refused if these digests no longer hold."""


@hookspec(firstresult=True)
def kata_gap_index(store: Store, cycles: Sequence[Cycle]) -> GapIndex | None:
    """First result: a `GapIndex` that knows which gaps are one problem, and which are resolved."""


@hookspec
def kata_outside_usage(cycle: Cycle, store: Store) -> Iterable[OutsideSpend] | None:
    """Collect: what a cycle's bets spent that is in no run's usage log. It counts toward their budgets."""


@hookspec
def kata_event(event: Event, project: Project) -> None:
    """Collect: hear of an event once it is stored. No lock is held, and a failure is only a warning."""


@hookspec(firstresult=True)
def kata_refuse_bypass(bypass: Bypass, run: Run) -> str | None:
    """First result: a reason to refuse a force, a skip or `--yolo`. An implementation that raises refuses too."""


@hookspec(firstresult=True)
def kata_doubt_decision(decision: Decision, overrides: list[Override], run: Run) -> str | bool | None:
    """First result: why a decision needs approval, or False if it needs none. One that raises is a doubt."""


@hookspec
def kata_prompt_sections(context: PromptContext) -> Iterable[PromptSection] | None:
    """Collect: add titled sections to a step's prompt, after the step's own text."""


@hookspec(firstresult=True)
def kata_check_condition(condition: Condition, context: ConditionContext, dry: bool) -> Verdict | bool | None:
    """First result: judge a gate condition, or return None for a type that is not yours."""


@hookspec
def kata_check_work(checks: list[CheckedCondition], context: ConditionContext) -> Iterable[CheckedCondition] | None:
    """Collect: more verdicts on work that has met a step's exit conditions, or the run's last check."""


@hookspec(firstresult=True)
def kata_checkout(project: Project, state: RunState, known: Path, is_chosen: bool) -> Checkout | None:
    """First result: where a run's work is done now. Raise a `KataError` if it can't be found.

    `known` is the folder that the record names or, if `is_chosen`, the one that the caller asks for.
    """


@hookspec(firstresult=True)
def kata_tree_id(work_dir: Path) -> str | None:
    """First result: an id of the files as they now are. Equal content must have an equal id."""


@hookspec(firstresult=True)
def kata_user_name(work_dir: Path) -> str | None:
    """First result: the name to store with a person's approval or rejection."""


@hookspec(firstresult=True)
def kata_landings(project: Project, runs: list[Run]) -> dict[str, Landing] | None:
    """First result: by run id, whether the work on each run's branch has reached the target."""


@hookspec(firstresult=True)
def kata_confine(run: RunFolder, work_dir: Path, dry: bool) -> Confinement | None:
    """First result: the limits on the commands that check a run. Unless `dry`, raise if they can't be applied."""


@hookspec(firstresult=True)  # Each implementation gives at most one result, and is given the last one's.
def kata_mask_secrets(text: str) -> str | None:
    """Chain: return the text without its secrets, before it is stored in a record or an artifact."""


@hookspec
def kata_before_move(project: Project) -> None:
    """Collect: raise `Blocked` to keep every run from passing a gate or changing its stage. No lock is held."""


@hookspec(firstresult=True)
def kata_before_approve(project: Project, gate: WaitingGate) -> str | None:
    """First result: the command to run once this hold is approved. Raise a `KataError` to refuse the approval."""


@hookspec
def kata_before_write(run: RunFolder) -> None:
    """Collect: raise `Blocked` to refuse any change to this run. It is locked meanwhile, so write nothing to it."""


@hookspec
def kata_run_notices(project: Project, state: RunState) -> Iterable[str] | None:
    """Collect: sentences that `status` shows beside a run that is not over."""


@hookspec(firstresult=True)
def kata_locate(folder: Path) -> Path | None:
    """First result, before the config is read: the folder of which this one is a copy, and whose `.kata/` it shares."""


@hookspec
def kata_secret_variables() -> list[str] | None:
    """Collect, before the config is read: environment variables that the programs which kata starts must not get."""


@hookspec
def kata_before_use(kata_dir: Path, lock: str | None) -> None:
    """Before the config is read: put back files that were lost. `lock` is a run's id, `project` or None."""


@hookspec
def kata_after_write(kata_dir: Path, writes: list[tuple[str, str, str]]) -> None:
    """Before the config is read: hear of a change, under its lock. Each write is a kind, a path and a text."""


@hookspec(firstresult=True)
def kata_find_tree(root: Path, name: str) -> Path | None:
    """First result, before the config is read: the project's folder in the tree that has this `Checkout.name`."""


@hookspec(firstresult=True)
def kata_migrate_run(run: RunFolder, with_plan: bool) -> dict[str, Any] | None:
    """First result, before the config is read: for a run whose events have no `state`, an event (as a dict) with one.

    Without `with_plan`, the caller neither stores the event nor needs the run's plan.
    """


@hookspec(firstresult=True)
def kata_select_flavors(context: SelectionContext) -> list[str] | None:
    """First result: the flavors that a stage starts with when none is named."""


@hookspec
def kata_validate_flavor(flavor: Flavor, steps: Mapping[str, Step]) -> Validation | None:
    """Collect: what is wrong with a flavor. `steps` has those that are defined, in order, by their names in it."""


@hookspec
def kata_methodologies() -> Iterable[Methodology] | None:
    """Collect: methodologies for `kata init`. Each is a folder laid out as `.kata/` is."""


@hookspec
def kata_init(project: Project, options: InitOptions) -> Iterable[str] | None:
    """Collect: take part in `kata init`, and give lines to show the user. It may be run again, so reset nothing."""


@hookspec
def kata_config_sections() -> Mapping[str, type[BaseModel]] | None:
    """Before the config is read: the top-level sections of `config.json` that a package owns, with their models."""


@hookspec
def kata_addhooks(pluginmanager: pluggy.PluginManager) -> None:
    """Per plugin: declare hooks for other plugins to implement."""


@hookspec
def kata_settings_model(config: Config) -> type[BaseModel] | None:
    """Per plugin: the pydantic model that checks `plugins.settings.<your plugin's name>`."""
