"""`project.decisions`: record decisions and rate them afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kata.errors import Blocked, InvalidInput
from kata.host.results import as_reason
from kata.lookup import by_prefix, runs_of
from kata.models.base import StageName, new_id, now
from kata.models.decision import Decision, DecisionOutcome, RecordedDecision
from kata.models.definitions import Override
from kata.models.run import CONFIDENCE_GATE, FINISHED, PendingGate
from kata.run.editor import RunEditor, edit_run
from kata.run.state import RunState, StepRef
from kata.store.paths import checked_name
from kata.store.replay import replayable
from kata.workspace import ProjectAPI


class Decisions(ProjectAPI):
    """The choices made in runs, and how they turned out."""

    @replayable(RecordedDecision)
    def record(
        self,
        run: str,
        *,
        decision_type: str,
        selection: str,
        confidence: float = 1,
        reasoning: str = "",
        options: Sequence[str] = (),
        context: Mapping[str, Any] | None = None,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        yolo: bool = False,
        agent: str | None = None,
        id: str | None = None,
    ) -> RecordedDecision:
        """Record a decision. An unsure one raises a gate, or with `yolo` a bypass. `id` is a UUID to store it by."""
        if not (decision_type.strip() and selection.strip()):
            raise InvalidInput("A decision needs a type and a selection.", "Give --type and --selected some text.")
        if options and selection not in options:
            raise InvalidInput(f"The selection '{selection}' is not among the options.", f"They are: {list(options)}.")
        # The original kata skips a line whose reasoning is empty.
        reasoning = reasoning if reasoning.strip() else "No reasoning was given."
        given = {"decision_type": decision_type, "selection": selection, "confidence": confidence, "agent_id": agent}
        given |= {"reasoning": reasoning, "options": list(options), "context": dict(context or {})}
        with edit_run(self._workspace, run, ("decision", given, stage, flavor, step, yolo)) as editor:
            category = editor.stage(stage).category
            ref = _step_ref(editor, category, flavor, step)
            if ref:
                flavor, step = ref.flavor.name, ref.step.type
            place: dict[str, Any] = {"stage_category": category, "flavor": flavor, "step": step}
            decision = Decision.build(id=id or new_id(), decided_at=now(), **given, **place)

            about = {"decision": decision, "overrides": _overrides(editor, decision, ref), "run": editor.run}
            unjudged = "The decision could not be judged: {}".format
            doubt = self._workspace.host.first("kata_doubt_decision", as_reason, unjudged, **about)
            outcome: dict[str, Any] = {}
            if doubt and yolo:
                bypass = editor.permit(
                    kind="yolo", reason=reasoning.strip(), unmet=[doubt], decision_id=decision.id, **place
                )
                editor.bypass(bypass)
                outcome["low_confidence_yolo"] = True
            elif doubt and not editor.run.is_over:
                _hold_for_approval(editor, decision, doubt)
                outcome["low_confidence_gate_created"] = True
            decision = decision.replace(low_confidence=True) if doubt else decision
            editor.add_decision(decision)
            return editor.change.reply(RecordedDecision(**dict(decision), **outcome))

    def update(
        self, run: str, decision: str, *, outcome: str, notes: str | None = None, user_overrides: str | None = None
    ) -> DecisionOutcome:
        """Say how a decision turned out: good, partial, poor or unknown. The newest rating counts.

        The earlier `notes` and `user_overrides` are kept unless new ones are given. An empty text removes them.
        """
        with edit_run(self._workspace, run) as editor:
            known = (recorded.id for recorded in editor.folder.decisions())
            decision_id = by_prefix("decision", decision, known, f"kata decision list --run {editor.id}")
            if earlier := editor.folder.outcomes().get(decision_id):
                notes = earlier.notes if notes is None else notes
                user_overrides = earlier.user_overrides if user_overrides is None else user_overrides
            said = {"notes": notes or None, "user_overrides": user_overrides or None}
            rating = DecisionOutcome.build(decision_id=decision_id, outcome=outcome, **said, updated_at=now())
            editor.change.append(editor.folder.outcome_log, rating)
        return rating

    def all(self, *, run: str | None = None, cycle: str | None = None) -> Iterator[tuple[str, Decision]]:
        """Yield each decision with its run's id."""
        return ((folder.id, found) for folder in runs_of(self._store, run, cycle) for found in folder.decisions())


def _hold_for_approval(run: RunEditor, decision: Decision, doubt: str) -> None:
    gate = PendingGate(
        gate_id=f"confidence-{decision.id[:8]}",
        gate_type=CONFIDENCE_GATE,
        required_by=decision.flavor or "stage",
        reason=doubt,
    )
    stage = run.stages[decision.stage_category]
    if stage.status in FINISHED:
        stage = run.stage(None)  # A gate on a finished stage would hold nothing back.
    run.hold(gate, stage.category)


def _overrides(state: RunState, decision: Decision, ref: StepRef | None) -> list[Override]:
    """Return the override of each step that the decision may belong to."""
    steps = [ref] if ref else [] if decision.flavor else state.open_steps(decision.stage_category)
    plan = state.folder.plan() if steps else None
    return [plan.override(step.stage, step.flavor.name, step.step.label) for step in steps] if plan else []


def _step_ref(state: RunState, stage: StageName, flavor: str | None, step: str | None) -> StepRef | None:
    """Return the step that a decision belongs to. One made between steps, or before the stage starts, has none."""
    if flavor is not None:
        checked_name(flavor, "flavor")
    if not state.stages[stage].selected_flavors:
        return None
    if step is not None:
        return state.step_ref(stage, flavor, step)
    if flavor is not None:
        state.flavor(stage, flavor)
    with suppress(InvalidInput, Blocked):
        ref = state.step_ref(stage, flavor, None)
        return ref if ref.flavor.open_step is not None else None
    return None
