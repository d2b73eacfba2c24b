"""Store the result of a gate's checks, and raise the holds that it calls for."""

from collections.abc import Sequence
from typing import Any

from kata.errors import Blocked
from kata.models.base import StageName
from kata.models.definitions import HUMAN_APPROVED, Side
from kata.models.run import CheckedCondition, GateCheck, PendingGate
from kata.run.editor import RunEditor
from kata.run.state import StepRef


def store_result(
    editor: RunEditor,
    at: StepRef | StageName,
    side: Side,
    result: GateCheck,
    force_reason: str | None,
    approval: PendingGate | None = None,
    *,
    is_refused: bool = False,
) -> GateCheck:
    """Record a step's check, or the last check of the stage `at`, and return it as it is stored.

    A `force_reason` passes what failed, but never what waits for a person. `approval` is asked for only once all else
    has passed. `is_refused` says that the step's other gate has already refused.
    """
    place: dict[str, Any] = at.place if isinstance(at, StepRef) else {"stage": at}
    failures, verdicts = result.failures, list(result.conditions)
    unmet, bypass = [str(failure) for failure in failures], None
    if failures and force_reason is not None:
        where = {"stage_category": place["stage"], "flavor": place.get("flavor"), "step": place.get("step")}
        try:
            bypass = editor.permit(kind="force", reason=force_reason, unmet=unmet, **where)
        except Blocked as forbidden:
            editor.refusal = forbidden
    owner = place.get("flavor", "last-check")
    holds = [
        PendingGate(gate_id=one.approval, gate_type=one.type, required_by=owner, reason=one.detail, scope="work")
        for one in verdicts
        if one.approval and one.status != "met"
    ]
    passed = not is_refused and not holds and (bypass is not None or not failures)
    if approval and editor.is_approved(approval.gate_id):
        verdicts.append(
            CheckedCondition(type=HUMAN_APPROVED, status="met", detail=f"A person approved {approval.gate_id}.")
        )
    elif approval:
        detail = f"A person must approve once the other checks pass. {approval.reason}."
        verdicts.append(
            CheckedCondition(type=HUMAN_APPROVED, status="unmet", description=approval.reason, detail=detail)
        )
        # Whoever approves must know that the other conditions did not really pass.
        forcing = f". These checks failed, and were forced ({force_reason}): {'; '.join(unmet)}" if bypass else ""
        holds += [approval.replace(reason=f"{approval.reason}{forcing}")] if passed else []
        passed = False
    if passed and bypass:
        editor.bypass(bypass)
    outcome = {"passed": passed, "forced": True if passed and bypass else None, "conditions": verdicts}
    if verdicts or side == "exit":
        editor.emit("gate-checked", side=side, tree=result.tree, **outcome, **place)
    for hold in holds:
        editor.hold(hold, at)
    return result.model_copy(update=outcome)


def unmet_in(results: Sequence[GateCheck], *, is_forcing: bool) -> list[CheckedCondition]:
    """Return what stands in the way in these results. A failure that is being forced does not."""
    unmet = [one for result in results for one in result.conditions if one.status != "met" and not one.advisory]
    return [one for one in unmet if not (is_forcing and one.is_failure)]
