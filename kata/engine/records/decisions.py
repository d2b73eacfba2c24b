"""`project.decisions`: record decisions and rate them afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kata.engine.lookup import by_prefix, find_run, runs_of
from kata.engine.run.rules import record_bypass
from kata.engine.run.state import RunState, StepRef
from kata.engine.workspace import ProjectAPI
from kata.errors import Blocked, InvalidInput
from kata.models.base import StageCategory, new_id, now
from kata.models.decision import Decision, DecisionOutcome, RecordedDecision
from kata.models.run import CONFIDENCE_GATE, FINISHED, PendingGate
from kata.store.paths import checked_name


class Decisions(ProjectAPI):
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
    ) -> RecordedDecision:
        """Record a decision. One under the confidence threshold raises a gate, or with `yolo` a bypass."""
        if not (decision_type.strip() and selection.strip()):
            raise InvalidInput("A decision needs a type and a selection.", "Give --type and --selected some text.")
        if options and selection not in options:
            raise InvalidInput(f"The selection '{selection}' is not among the options.", f"They are: {list(options)}.")
        folder = find_run(self._store, run)
        given = {"decision_type": decision_type, "selection": selection, "confidence": confidence, "agent_id": agent}
        given |= {"reasoning": reasoning, "options": list(options), "context": dict(context or {})}
        with self._store.change(folder.id, ("decision", given, stage, flavor, step, yolo)) as change:
            position = RunState(self._store, folder)
            if change.interrupted_reply:
                return RecordedDecision.model_validate(change.interrupted_reply)
            state = position.stage(stage)
            spot = _spot(position, state.category, flavor, step)
            flavor, step = (spot.flavor.name, spot.step.type) if spot else (flavor, step)
            where = {"stage_category": state.category, "flavor": flavor, "step": step}
            decision = Decision.build(id=new_id(), decided_at=now(), **given, **where)

            default = self._workspace.config.execution.confidence_threshold
            threshold = _threshold(position, state.category, flavor, spot, default)
            is_low = decision.confidence < threshold
            decision = decision.replace(low_confidence=is_low or None)
            doubt = f"{decision_type}: chose '{selection}' with confidence {decision.confidence:g}, under {threshold:g}"
            # A gate on a finished stage would hold nothing back, so it goes on the current one.
            gated = position.current if state.status in FINISHED else state.category
            gated = gated if is_low and not yolo and position.status in ("pending", "running") else None

            changed = {state.category: state.replace(decisions=[*state.decisions, decision.id])}
            if gated:
                gate = PendingGate(
                    gate_id=f"confidence-{decision.id[:8]}",
                    gate_type=CONFIDENCE_GATE,
                    required_by=flavor or "stage",
                    reason=doubt,
                )
                holder = changed.pop(gated, position.stages[gated])
                changed = {gated: holder.with_waiting([*holder.waiting_gates, gate]), **changed}
            if is_low and yolo:
                reason = reasoning.strip() or "No reasoning was given."
                record_bypass(
                    position, change, kind="yolo", reason=reason, unmet=[doubt], decision_id=decision.id, **where
                )
            for updated in changed.values():
                position.save_stage(change, updated)
            change.append(folder.decision_log, decision)
            change.reply = reply = RecordedDecision(
                **dict(decision),
                low_confidence_gate_created=bool(gated) or None,
                low_confidence_yolo=(is_low and yolo) or None,
            )
        return reply

    def update(
        self, run: str, decision: str, *, outcome: str, notes: str | None = None, user_overrides: str | None = None
    ) -> DecisionOutcome:
        """Say how a decision turned out: good, partial, poor or unknown. The newest word counts."""
        folder = find_run(self._store, run)
        with self._store.change(folder.id) as change:
            RunState(self._store, folder)
            known = (recorded.id for recorded in folder.decisions())
            decision_id = by_prefix("decision", decision, known, f"kata decision list --run {folder.id}")
            rating = DecisionOutcome.build(
                decision_id=decision_id, outcome=outcome, notes=notes, user_overrides=user_overrides, updated_at=now()
            )
            change.append(folder.outcome_log, rating)
        return rating

    def all(self, *, run: str | None = None, cycle: str | None = None) -> Iterator[tuple[str, Decision]]:
        """Each decision with its run's id."""
        return ((folder.id, found) for folder in runs_of(self._store, run, cycle) for found in folder.decisions())


def _threshold(
    position: RunState, stage: StageCategory, flavor: str | None, spot: StepRef | None, default: float
) -> float:
    """The step's threshold. Where several steps could be meant it is the strictest, so vagueness gains nothing."""
    spots = [spot] if spot else []
    if spot is None and flavor is None:
        spots = [StepRef(state, state.open_step or 0) for state in position.open_flavors(stage)]
    overridden = (position.override(each).confidence_threshold for each in spots)
    return max((default if threshold is None else threshold for threshold in overridden), default=default)


def _spot(position: RunState, stage: StageCategory, flavor: str | None, step: str | None) -> StepRef | None:
    """The step that a decision belongs to. One made between steps, or before the stage starts, has none."""
    if flavor is not None:
        checked_name(flavor, "flavor")
    if not position.stages[stage].selected_flavors:
        return None
    if step is not None:
        return position.spot(stage, flavor, step)
    if flavor is not None:
        position.flavor(stage, flavor)
    with suppress(InvalidInput, Blocked):
        spot = position.spot(stage, flavor, None)
        return spot if spot.flavor.open_step is not None else None
    return None
