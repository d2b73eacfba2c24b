"""Answer `step next`: the work that is ready, or what stands before it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kata.engine.method.resources import gather
from kata.engine.run.actions import approval, at_step, command
from kata.engine.run.gates import StepGates
from kata.engine.run.outputs import missing_syntheses, step_outputs
from kata.engine.run.prompts import write_prompt
from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import Workspace
from kata.errors import DamagedFile, warn
from kata.models.base import StageCategory
from kata.models.definitions import HUMAN_APPROVED, Step
from kata.models.manifest import Manifest, Synthesis
from kata.models.run import CheckedCondition, Run
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.models.cycle import Bet


def next_manifest(workspace: Workspace, position: RunState, flavor: str | None) -> Manifest:
    run, stage = position.run, position.current
    if run.status == "failed":
        message = f"The run has failed: {run.failure_reason or 'no reason was recorded'}"
        return Manifest(status="failed", run_id=run.id, message=message, next=_after_run(workspace, run))
    if stage is None:
        message = "The run is complete."
        return Manifest(status="complete", scope="run", run_id=run.id, message=message, next=_after_run(workspace, run))

    waiting = partial(Manifest, status="waiting", run_id=run.id, stage=stage)
    state = position.stages[stage]
    if gates := state.waiting_gates:
        return waiting(
            waiting_for="approval",
            gate=gates[0],
            message=f"Gate {gates[0].gate_id} waits for a human. Stop and tell one.",
            for_human=[approval(run.id, gate) for gate in gates],
        )
    if not state.selected_flavors:
        if held_back := _awaiting_others(position):
            return held_back
        start = command("stage", "start", run.id, stage=stage)
        return waiting(waiting_for="stage-start", message=f"The {stage} stage has not been started.", next=[start])

    candidates = position.open_flavors(stage)
    if not candidates:
        return _stage_done(workspace, position, stage)
    if flavor is not None:
        wanted = position.flavor(stage, flavor)
        if wanted not in candidates:
            own = "has no step left" if wanted.open_step is None else "has not had its turn"
            return waiting(
                waiting_for="flavor",
                flavor=wanted.name,
                message=f"Flavor {wanted.name} {own}; {candidates[0].name} is not finished.",
                next=[command("step", "next", run.id)],
            )
        candidates = [wanted]
    withheld = []
    for candidate in candidates:
        manifest = _step_manifest(workspace, position, StepRef(candidate, candidate.open_step or 0))
        if manifest.status == "ready":
            return manifest
        withheld.append(manifest)
    return withheld[0]


def _step_manifest(workspace: Workspace, position: RunState, spot: StepRef) -> Manifest:
    run, store = position.run, workspace.store
    gates = StepGates(workspace, position, spot)
    # Every part is already checked, and building a validator for the whole would slow the most frequent command.
    place = {"stage": spot.stage, "flavor": spot.flavor.name, "step": spot.step.type, "step_ref": spot.ref}
    reply = partial(Manifest.model_construct, None, run_id=run.id, **place)
    if unmet := _entry_obstacles(gates, spot):
        return reply(
            status="waiting",
            waiting_for="entry-gate",
            unmet=unmet,
            message=f"Step {spot.step.label} has not passed its entry gate: {' '.join(map(str, unmet))}",
            next=[at_step("step", "start", run.id, spot)],
        )

    if gates.definition is None:
        warn(f"Step {spot.step.type} has no definition: {store.definitions.step_path(spot.step.type)} is missing.")
    step = gates.definition or Step(type=spot.step.type)
    _, resources = gather(workspace, store.definitions.flavor(spot.stage, spot.flavor.name), gates.definition)
    exit_gates = gates.declared("exit")
    outputs = step_outputs(store, position, spot, step, exit_gates)
    syntheses = _earlier_syntheses(position, spot.stage)
    checked = spot.step.exit_check.conditions if spot.step.exit_check else []
    refused = [c for c in checked if c.status != "met" and c.type != HUMAN_APPROVED]
    # Gates read the recorded copy, so work that is redone after a refusal has to be recorded again.
    owed = (o for o in outputs if (o.required and not o.recorded) or (refused and Path(o.path).is_file()))
    return reply(
        status="ready",
        prompt=write_prompt(store, run.bet_prompt, spot, step, resources, syntheses, outputs),
        bet_prompt=run.bet_prompt,
        resources=resources,
        gates={"entry": gates.declared("entry"), "exit": exit_gates},
        unmet=refused or None,
        prior_artifacts=[
            a for a in position.folder.artifacts() if (a.stage_category, a.flavor) == (spot.stage, spot.flavor.name)
        ],
        prior_stage_syntheses=syntheses,
        output_dir=str(store.output_dir(run.id, spot.stage, spot.flavor.name)),
        outputs=outputs,
        next=[
            *(at_step("artifact", "record", run.id, spot, name=output.name, file=output.path) for output in owed),
            at_step("step", "complete", run.id, spot),
        ],
    )


def _entry_obstacles(gates: StepGates, spot: StepRef) -> list[CheckedCondition]:
    if spot.step.has_entered:
        return []
    _, blocking = gates.judge("entry", dry=True)
    if (gate := gates.approval("entry")) and not gates.is_approved(gate):
        blocking.append(CheckedCondition(type=HUMAN_APPROVED, status="undetermined", detail="It needs an approval."))
    return blocking


def _earlier_syntheses(position: RunState, stage: StageCategory) -> list[Synthesis]:
    """Each earlier stage's synthesis. Where none was written, its flavors' last artifacts stand in."""
    sequence, folder = position.run.stage_sequence, position.folder
    found = []
    for earlier in sequence[: sequence.index(stage)]:
        if own := folder.synthesis(earlier):
            files = [own]
        else:
            last = {a.flavor: folder.file(a.file_path) for a in folder.artifacts() if a.stage_category == earlier}
            files = [file for file in last.values() if file.is_file()]
        found += [Synthesis(stage=earlier, file_path=str(file)) for file in files]
    return found


def _stage_done(workspace: Workspace, position: RunState, stage: StageCategory) -> Manifest:
    run_id = position.run.id
    owed = missing_syntheses(workspace.store, position, stage)
    records = [
        command("artifact", "record", run_id, stage=stage, flavor=flavor, name=output.name, file=output.path)
        for flavor, output in owed.items()
    ]
    return Manifest(
        status="complete",
        scope="stage",
        run_id=run_id,
        stage=stage,
        message=f"Every step of the {stage} stage is done." + (" A synthesis artifact is still owed." if owed else ""),
        outputs=list(owed.values()) or None,
        next=[*records, command("stage", "complete", run_id, stage=stage)],
    )


def _awaiting_others(position: RunState) -> Manifest | None:
    if position.has_begun:
        return None
    from kata.engine.run.prerequisites import awaited

    if not (bets := awaited(position)):
        return None
    run = position.run
    live = [bet.run_id for bet in bets if bet.run_id and _can_go_on(position.store, bet)]
    return Manifest(
        status="waiting",
        waiting_for="prerequisite",
        run_id=run.id,
        stage=position.current,
        message=f"The run waits for these bets: {'; '.join(bet.description for bet in bets)}.",
        next=[command("step", "next", run_id) for run_id in live[:1]],
        # A prerequisite that was given up will never be complete.
        for_human=[] if len(live) == len(bets) else [command("cycle", "update-bet", run.bet_id, "--no-after")],
    )


def _can_go_on(store: Store, bet: "Bet") -> bool:
    return bet.run_id is not None and bet.outcome != "abandoned" and not store.run(bet.run_id).run().is_over


def _after_run(workspace: Workspace, run: Run) -> list[str]:
    """The cycle's next run that can go on, or else its cooldown."""
    store = workspace.store
    if run.cycle_id not in store.cycle_ids():
        return []
    for bet in store.cycle(run.cycle_id).bets:
        try:
            is_other = bet.run_id not in (None, run.id) and _can_go_on(store, bet)
            if bet.run_id and is_other and not _awaiting_others(RunState(store, store.run(bet.run_id))):
                return [command("step", "next", bet.run_id)]
        except DamagedFile as error:
            warn(error.message)
    return [command("cooldown", run.cycle_id)]
