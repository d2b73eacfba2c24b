"""Answer `step next`: the work that is ready, or what stands before it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata.contexts.prompt import PromptContext
from kata.errors import DamagedFile, warn
from kata.host.results import record_of
from kata.models.artifact import Artifact
from kata.models.base import StageName
from kata.models.definitions import HUMAN_APPROVED, Condition, Contribution, Flavor, Gate, Resources, Side, Step
from kata.models.frozen import frozen
from kata.models.manifest import Action, Manifest, Output, PromptSection, Synthesis
from kata.models.plan import Plan
from kata.models.run import CheckedCondition, Run
from kata.run import actions
from kata.run.checkout import known_tree
from kata.run.checks import checks_of, conditions_of, definition_of, evaluate, lacks_approval, timed
from kata.run.outputs import missing_syntheses, step_outputs
from kata.run.plan import SIDES, plan_of
from kata.run.rules import after_last_check, after_needs_work, awaited_bets
from kata.run.state import RunState, StepRef
from kata.store.state import Store
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.models.cycle import Bet


_ARTIFACTS_SHOWN = 20
_LONGEST_SUMMARY = 300


def next_manifest(workspace: Workspace, state: RunState, flavor: str | None, *, is_brief: bool = False) -> Manifest:
    place = {"work_dir": str(known_tree(workspace, state)), "base_commit": state.run.base_commit}
    return _next(workspace, state, flavor, is_brief).model_copy(update=place)


def _next(workspace: Workspace, state: RunState, flavor: str | None, is_brief: bool) -> Manifest:
    run, stage = state.run, state.current
    if run.status == "failed":
        message = f"The run has failed: {run.failure_reason or 'no reason was recorded'}"
        return _reply(state, [], status="failed", message=message)
    if stage is None:
        message = "The run is complete."
        if run.branch and run.work_dir not in (None, "."):
            when = "Now" if run.target else f"Once its work is committed on {run.branch},"
            message += f" {when} a person lands it: kata land {run.id[:8]}"
        return _reply(state, [], status="complete", scope="run", message=message)

    waiting = partial(_reply, state, status="waiting", stage=stage)
    if gates := state.stages[stage].blocking_gates:
        judged = f": {gates[0].reason.rstrip('.')}" if gates[0].reason else ""
        evidence = actions.on_run("run report", run.id).command
        message = f"The run waits for a human{judged}. Stop and tell one; `{evidence}` has the evidence."
        offers = [actions.approve(run.id, gate) for gate in gates]
        return waiting(offers, waiting_for="approval", gate=gates[0], message=message)
    if bets := awaited_bets(state):
        message = f"The run waits for these bets: {'; '.join(bet.label for bet in bets)}."
        return waiting(_while_waiting_for(state, bets), waiting_for="prerequisite", message=message)
    if not state.stages[stage].selected_flavors:
        start = actions.on_run("stage start", run.id, stage=stage)
        return waiting([start], waiting_for="stage-start", message=f"The {stage} stage has not been started.")

    candidates = state.open_flavors(stage)
    if not candidates:
        return _stage_done(workspace, state, stage)
    if flavor is not None:
        wanted = state.flavor(stage, flavor)
        if wanted not in candidates:
            own = "has no step left" if wanted.open_step is None else "has not had its turn"
            message = f"Flavor {wanted.name} {own}; {candidates[0].name} is not finished."
            ask_again = actions.on_run("step next", run.id)
            return waiting([ask_again], waiting_for="flavor", flavor=wanted.name, message=message)
        candidates = [wanted]
    not_ready = []
    for candidate in candidates:
        manifest = _step_manifest(workspace, state, StepRef(candidate, candidate.open_step or 0), is_brief)
        if manifest.status == "ready":
            return manifest
        not_ready.append(manifest)
    return not_ready[0]


def _reply(state: RunState, offers: Sequence[Action], **fields: Any) -> Manifest:
    # Every part is already checked, and building a validator for the whole would slow the most frequent command.
    return Manifest.model_construct(
        run_id=state.id,
        actions=list(offers),
        next=[action.command for action in offers if not action.for_human],
        for_human=[action.command for action in offers if action.for_human],
        **fields,
    )


def _step_manifest(workspace: Workspace, state: RunState, ref: StepRef, is_brief: bool) -> Manifest:
    store = workspace.store
    work_dir = known_tree(workspace, state)
    plan = plan_of(workspace, state)
    reply = partial(_reply, state, stage=ref.stage, flavor=ref.flavor.name, step=ref.step.type, step_ref=ref.word)
    if unmet := _entry_obstacles(workspace, state, plan, ref):
        message = f"Step {ref.step.label} can't start yet: {' '.join(map(str, unmet))}"
        start = actions.on_step("step start", state.id, ref)
        return reply([start], status="waiting", waiting_for="entry-gate", unmet=unmet, message=message)

    refused = ref.step.exit_check.failures if ref.step.exit_check else []
    own_place = (ref.stage, ref.flavor.name)
    own = [one for one in state.folder.current_artifacts() if (one.stage_category, one.flavor) == own_place]
    if _is_sent_back(ref, own):
        offer = after_needs_work(state, ref, refused)
        message = f"Step {ref.step.label} asks for changes: {' '.join(map(str, refused))}"
        return reply([offer], status="waiting", waiting_for="rework", unmet=refused, message=message)

    if ref.step.type not in plan.steps:
        warn(f"Step {ref.step.type} has no definition: {store.definitions.step_path(ref.step.type)} was missing.")
    step, conditions = definition_of(plan, ref), {side: conditions_of(state, plan, ref, side) for side in SIDES}
    _, resources = gather_resources(workspace, plan.flavor(ref.stage, ref.flavor.name), plan.steps.get(ref.step.type))
    outputs = step_outputs(state, ref, step, [condition for condition in conditions["exit"] if not condition.advisory])
    syntheses = _earlier_syntheses(state, ref.stage)
    context = PromptContext(
        run=frozen(state.run),
        stage=ref.stage,
        flavor=ref.flavor.name,
        step=frozen(step),
        outputs=frozen(outputs),
        syntheses=frozen(syntheses),
        resources=frozen(resources),
        work_dir=work_dir,
        run_dir=state.folder.path,
        is_brief=is_brief,
    )
    records = [
        actions.on_step("artifact record", state.id, ref, name=output.name, file=output.path)
        for output in outputs
        if _must_be_recorded(output, was_refused=bool(refused))
    ]
    left_out = len(own) - _ARTIFACTS_SHOWN
    return reply(
        [*records, actions.on_step("step complete", state.id, ref)],
        status="ready",
        prompt=_prompt(workspace, context),
        bet_prompt=state.run.bet_prompt,
        resources=resources,
        gates={side: _gates(workspace, side, conditions[side]) for side in SIDES},
        unmet=refused or None,
        prior_artifacts=[_with_short_summary(artifact) for artifact in own[-_ARTIFACTS_SHOWN:]],
        more_artifacts=f"{left_out} older ones: kata artifact list --run {state.id}" if left_out > 0 else None,
        prior_stage_syntheses=syntheses,
        output_dir=str(store.output_dir(state.id, ref.stage, ref.flavor.name)),
        outputs=outputs,
    )


def _prompt(workspace: Workspace, context: PromptContext) -> str:
    step = context.step
    template = workspace.store.definitions.prompt(step)
    if template is None:
        if step.prompt_template:
            warn(f"The prompt of step {step.type}, {step.prompt_template}, is missing; its description is used.")
        template = step.description or ""
    parts = [re.sub(r"\{\{\s*betPrompt\s*\}\}", lambda _: context.run.bet_prompt, template).strip()]
    for _, section in workspace.host.call("kata_prompt_sections", record_of(PromptSection), context=context):
        if section.text.strip():
            parts.append(f"## {section.title}\n\n{section.text.rstrip()}")
    return "\n\n".join(part for part in parts if part)


def _with_short_summary(artifact: Artifact) -> Artifact:
    if len(artifact.summary) <= _LONGEST_SUMMARY:
        return artifact
    return artifact.model_copy(update={"summary": f"{artifact.summary[:_LONGEST_SUMMARY]}..."})


def _gates(workspace: Workspace, side: Side, conditions: list[Condition]) -> list[Gate]:
    """Return a gate of the conditions that can block, then one of those that can't. An empty one is left out."""
    conditions = [timed(workspace, condition) if condition.command else condition for condition in conditions]
    groups = {required: [one for one in conditions if bool(one.advisory) != required] for required in (True, False)}
    return [
        Gate.model_construct(type=side, conditions=own, required=required) for required, own in groups.items() if own
    ]


def _entry_obstacles(workspace: Workspace, state: RunState, plan: Plan, ref: StepRef) -> list[CheckedCondition]:
    if ref.step.has_entered:
        return []
    checks = [check for check in checks_of(state, plan, ref, "entry") if not check.condition.advisory]
    unmet = evaluate(workspace, state, checks, known_tree(workspace, state), dry=True).failures if checks else []
    if lacks_approval(state, plan, ref, "entry"):
        unmet.append(CheckedCondition(type=HUMAN_APPROVED, status="undetermined", detail="It needs an approval."))
    return unmet


def _is_sent_back(ref: StepRef, artifacts: list[Artifact]) -> bool:
    """Return whether the step's last check called for rework, and no later record could change that verdict."""
    check = ref.step.exit_check
    if check is None or not any(condition.send_back for condition in check.conditions):
        return False
    return all(artifact.recorded_at <= check.checked_at for artifact in artifacts)


def _must_be_recorded(output: Output, *, was_refused: bool) -> bool:
    # Gates read the recorded copy, so work that is redone after a refusal has to be recorded again.
    return (output.required and not output.recorded) or (was_refused and Path(output.path).is_file())


def _earlier_syntheses(state: RunState, stage: StageName) -> list[Synthesis]:
    sequence = state.run.stage_sequence
    earlier = sequence[: sequence.index(stage)]
    return [Synthesis(stage=one, file_path=str(file)) for one in earlier for file in state.folder.summing_up(one)]


def _stage_done(workspace: Workspace, state: RunState, stage: StageName) -> Manifest:
    last_check = state.stages[stage].last_check
    failed = last_check.failures if last_check and not last_check.passed else []
    if failed:
        message = "The run's last check failed. Fix the work and finish the run again, or send the work back."
        offer = after_last_check(state, stage, failed)
        return _reply(state, [offer], status="complete", scope="stage", stage=stage, unmet=failed, message=message)
    owed = missing_syntheses(plan_of(workspace, state), state, stage)
    records = [
        actions.on_run("artifact record", state.id, stage=stage, flavor=flavor, name=output.name, file=output.path)
        for flavor, output in owed.items()
    ]
    return _reply(
        state,
        [*records, actions.on_run("stage complete", state.id, stage=stage)],
        status="complete",
        scope="stage",
        stage=stage,
        message=f"Every step of the {stage} stage is done." + (" Its synthesis is still to write." if owed else ""),
        outputs=list(owed.values()) or None,
    )


def _while_waiting_for(state: RunState, bets: list[Bet]) -> list[Action]:
    live = [run for run in (_open_run(state.store, bet) for bet in bets) if run]
    offers = [actions.on_run("step next", run.id) for run in live[:1]]
    if len(live) < len(bets):
        # A prerequisite that was given up will never be complete.
        offers.append(actions.for_a_person("cycle update-bet", {"bet": state.run.bet_id, "no-after": True}))
    return offers


def _open_run(store: Store, bet: Bet) -> RunState | None:
    """Return the bet's run, if that can still go on."""
    if bet.run_id is None or bet.outcome == "abandoned":
        return None
    state = RunState(store, store.run(bet.run_id))
    return None if state.run.is_over else state


def after_run(store: Store, run: Run) -> list[Action]:
    """Return what to do after a run: go on with another run of its cycle, or else cool the cycle down."""
    if run.cycle_id not in store.cycle_ids():
        return []
    for bet in store.cycle(run.cycle_id).bets:
        try:
            other = _open_run(store, bet)
            if other and not awaited_bets(other):
                return [actions.on_run("step next", other.id)]
        except DamagedFile as error:
            warn(error.message)
    return [Action.model_construct(name="cooldown", arguments={"cycle": run.cycle_id})]


def gather_resources(
    workspace: Workspace, flavor: Flavor | None, step: Step | None
) -> tuple[list[Contribution], Resources]:
    """Return the resources that plugins offer, and the merged set. A flavor's undefined steps are skipped."""
    types = dict.fromkeys(ref.step_type for ref in flavor.steps) if flavor else {}
    defined = (step if step and name == step.type else workspace.store.definitions.step(name) for name in types)
    host, steps = workspace.host, [known for known in defined if known]
    offered = host.call("kata_aggregate_resources", record_of(Contribution), flavor=flavor, steps=steps, step=step)
    contributions = [offer if offer.name else offer.replace(name=plugin) for plugin, offer in offered]
    merged = host.first("kata_merge_resources", record_of(Resources), contributions=contributions)
    return contributions, merged or Resources()
