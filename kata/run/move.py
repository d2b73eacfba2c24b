"""Store what a step's checks found, and move the step as far as that allows."""

from pathlib import Path

from kata.errors import Blocked
from kata.models.base import now
from kata.models.bypass import Bypass
from kata.models.definitions import HUMAN_APPROVED, Side
from kata.models.run import CheckedCondition, GateCheck, PendingGate
from kata.run import actions
from kata.run.changes import settle_change
from kata.run.editor import RunEditor
from kata.run.gates import Judgement, StepGates, gate_asking
from kata.run.rules import after_needs_work


class StepMove:
    def __init__(self, run: RunEditor, gates: StepGates, force_reason: str | None, work_dir: Path) -> None:
        self._run = run
        self._ref = gates.ref
        self._gates = gates
        self._force_reason = force_reason
        self._work_dir = work_dir
        self._asked_of_change: PendingGate | None = None
        self._raised: PendingGate | None = None
        self._refused_force: Blocked | None = None
        self.unmet: list[CheckedCondition] = []
        self.forced: list[CheckedCondition] = []
        self.notices: list[str] = []

    def settle_change(self, *, is_held_back: bool) -> None:
        if self._gates.definition is not None:
            self._asked_of_change = settle_change(self._run, self._gates, is_held_back=is_held_back)
        if self._gates.change and not self._gates.is_holding:
            self.notices.append(f"A changed gate is recorded as a bypass: {self._gates.change}.")

    def through(self, side: Side, judgement: Judgement, tree: str | None) -> None:
        run, ref = self._run, self._ref
        if side == "entry" and self._gates.definition is None:
            # Nothing was checked and nothing is stored, so the gate still holds when the definition comes back.
            run.start_step(ref)
            return

        bypass = self._bypass_of(judgement.blocking)
        if bypass is None:
            self.unmet += judgement.blocking

        conditions = list(judgement.checked)
        for verdict in conditions:
            if asking := gate_asking(verdict, ref.flavor.name):
                self.unmet.append(verdict)
                self._raised = asking
                run.raise_gate(ref.stage, asking, ref)
        approval = self._gates.approval(side)
        is_time_to_ask = False
        if approval:
            verdict = _approval_verdict(approval, self._gates.missing_approval(side, run) is None)
            conditions.append(verdict)
            if verdict.status != "met":
                is_time_to_ask = not self.unmet
                self.unmet.append(verdict)

        passed = not self.unmet
        if passed and bypass:
            run.record_bypass(bypass)
            self.forced += judgement.blocking
        is_forced = passed and bypass is not None
        check = GateCheck(passed=passed, forced=is_forced or None, checked_at=now(), tree=tree, conditions=conditions)
        run.record_check(ref, side, check)
        self.notices += [condition.notice for condition in conditions if condition.notice]
        if approval and is_time_to_ask:
            self._raised = self._with_what_is_forced(approval, judgement.blocking)
            run.raise_gate(ref.stage, self._raised, ref)
        elif passed and side == "entry":
            run.start_step(ref)
        elif passed:
            run.complete_step(ref)

    def _bypass_of(self, blocking: list[CheckedCondition]) -> Bypass | None:
        """What forcing past these would record. None if nothing is being forced, or a plugin refuses."""
        if not blocking or self._force_reason is None:
            return None
        ref = self._ref
        place = {"stage_category": ref.stage, "flavor": ref.flavor.name, "step": ref.step.type}
        unmet = [str(condition) for condition in blocking]
        try:
            return self._run.permitted_bypass(kind="force", reason=self._force_reason, unmet=unmet, **place)
        except Blocked as refusal:
            self._refused_force = refusal
            return None

    def refusal(self) -> Blocked:
        if self._refused_force:
            return self._refused_force
        run, ref = self._run, self._ref
        listing = "".join(f"\n  - {condition.report}" for condition in self.unmet)
        message = f"Step {ref.step.label} is blocked, in {self._work_dir}:{listing}"
        code, hint, offers = "gate-unmet", "Meet each condition, then repeat the command.", []
        gates = [gate for gate in (self._raised, self._asked_of_change) if gate]
        if self._raised:
            code, hint = "gate-pending", f"{actions.ask_a_human(run.id, self._raised)} Then repeat the command."
        elif self._asked_of_change:
            hint += f" Or have the change apply: {actions.ask_a_human(run.id, self._asked_of_change)}"
        elif any(condition.send_back for condition in self.unmet):
            offers = [after_needs_work(run, ref, self.unmet)]
            hint = f"{'A person may accept it' if offers[0].for_human else 'Send the work back'}: {offers[0].command}"
        offers += [actions.approve(run.id, gate) for gate in gates]
        details = {
            "unmet": self.unmet,
            "workDir": self._work_dir,
            "gates": gates,
            "next": [offer.command for offer in offers if not offer.for_human],
            "forHuman": [offer.command for offer in offers if offer.for_human],
        }
        return Blocked(message, hint, code=code, **{key: value for key, value in details.items() if value})

    def _with_what_is_forced(self, gate: PendingGate, blocking: list[CheckedCondition]) -> PendingGate:
        """Whoever approves must know that the other conditions did not really pass."""
        if not blocking:
            return gate
        past = "; ".join(map(str, blocking))
        return gate.replace(reason=f"{gate.reason}. Being forced ({self._force_reason}) past: {past}")


def _approval_verdict(gate: PendingGate, approved: bool) -> CheckedCondition:
    if approved:
        return CheckedCondition(type=HUMAN_APPROVED, status="met", detail=f"A human approved {gate.gate_id}.")
    detail = f"A human must approve, once the other conditions pass. {gate.reason}."
    return CheckedCondition(type=HUMAN_APPROVED, status="unmet", description=gate.reason, detail=detail)
