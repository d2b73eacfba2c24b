"""Run the completed steps' gate commands again: for `kata run verify`, and as the last check before a run completes."""

from collections.abc import Iterable
from pathlib import Path

from kata.errors import Blocked
from kata.masking import mask_secrets
from kata.models.base import StageName, now
from kata.models.definitions import Condition, Side
from kata.models.event import GateChecked
from kata.models.run import CheckedCondition, GateCheck
from kata.models.verification import Recheck, Verification
from kata.run import actions
from kata.run.changes import settle_change
from kata.run.editor import RunEditor
from kata.run.gates import StepGates, gate_asking, is_held
from kata.run.rules import after_last_check
from kata.run.state import RunState, StepRef
from kata.run.trees import tree_to_check
from kata.workspace import Workspace


def verify(workspace: Workspace, state: RunState) -> Verification:
    """Raises `Blocked` if one fails. Nothing is stored."""
    work_dir = tree_to_check(workspace, state)
    checks = []
    for ref in state.completed_steps():
        gates = StepGates(workspace, state, ref, work_dir)
        if gates.definition is None:
            detail = f"Step {ref.step.type} has no definition."
            checks.append(_at(ref, CheckedCondition(type="step-defined", status="unmet", detail=detail)))
        checks += [_at(ref, gates.check(command, dry=False)) for command in _lasting(gates, "entry", "exit")]
    if failed := [check for check in checks if check.status != "met"]:
        message = f"Run {state.id} does not hold in {work_dir}:{_listing(failed)}"
        details = {"unmet": failed, "checks": checks, "workDir": work_dir}
        raise Blocked(message, "Fix the code, then verify again.", code="verify-failed", **details)
    return Verification(run_id=state.id, checks=checks, work_dir=str(work_dir))


class LastCheck:
    """Runs each exit command that has not been seen to pass on the tree as it now is. Make it without the lock."""

    def __init__(self, workspace: Workspace, state: RunState, work_dir: Path, tree: str | None) -> None:
        self._work_dir = work_dir
        self._tree = tree
        self._steps = [StepGates(workspace, state, ref, work_dir) for ref in state.completed_steps()]
        self._held_back: list[StepGates] = []
        self._checks: list[Recheck] = []
        settled = _forced_commands(state) | _passed_commands(state, tree, by_driver=workspace.actor == "driver")
        for gates in self._steps:
            self._checks += [_at(gates.ref, verdict) for verdict in _now_sent_back(gates)]
            # An entry gate is left out: the work may well undo what it checked.
            for condition in _lasting(gates, "exit"):
                command = mask_secrets(condition.command or "")  # As it is stored.
                if command not in settled:
                    settled.add(command)
                    self._checks.append(_at(gates.ref, gates.check(condition, dry=False)))
                    if self._checks[-1].status != "met" and is_held(condition):
                        self._held_back.append(gates)
        if self._checks and all(check.status == "met" for check in self._checks):
            last = self._steps[-1]
            self._checks += [_at(last.ref, verdict) for verdict in last.check_work(list(self._checks))]
        self.failed = [check for check in self._checks if check.status != "met" and check.approval is None]

    def store(self, editor: RunEditor, stage: StageName, force_reason: str | None) -> Blocked | None:
        """Record what was found. Returns the refusal to raise after the change, if the run may not complete."""
        asked = [settle_change(editor, gates, is_held_back=gates in self._held_back) for gates in self._steps]
        is_forced = bool(self.failed) and force_reason is not None
        if is_forced:
            unmet = [str(check) for check in self.failed]
            editor.record_bypass(
                editor.permitted_bypass(kind="force", stage_category=stage, reason=force_reason, unmet=unmet)
            )
        questions = [gate for check in self._checks if (gate := gate_asking(check, check.flavor))]
        passed = (is_forced or not self.failed) and not questions
        if self._checks or editor.stages[stage].last_check:
            found = {"passed": passed, "forced": is_forced or None, "tree": self._tree, "conditions": self._checks}
            editor.record_last_check(stage, GateCheck.build(checked_at=now(), **found))
        if passed:
            return None
        for gate in questions:
            editor.raise_gate(stage, gate)
        if questions:
            unsettled = [check for check in self._checks if check.status != "met"]
            return Blocked(
                f"The run's last check needs a person, in {self._work_dir}:{_listing(unsettled)}",
                f"{actions.ask_a_human(editor.id, questions[0])} Then repeat the command.",
                code="gate-pending",
                unmet=unsettled,
                gates=questions,
                forHuman=[actions.approve(editor.id, gate).command for gate in questions],
            )
        rework = after_last_check(editor, stage, self.failed).command
        return Blocked(
            f"The run's last check fails, in {self._work_dir}:{_listing(self.failed)}",
            f"Fix the code and repeat the command, or send the work back: {rework}\n"
            'A person may --force it. A command that is meant to pass only for a while needs `"verify": false`.',
            code="last-check-failed",
            unmet=self.failed,
            workDir=self._work_dir,
            next=[rework],
            forHuman=[actions.approve(editor.id, gate).command for gate in asked if gate],
        )


def _now_sent_back(gates: StepGates) -> list[CheckedCondition]:
    """A review's findings may have been recorded again since its step passed."""
    check = gates.ref.step.exit_check
    if check is None or check.forced:
        return []
    return [verdict for verdict in gates.judge("exit", dry=True).blocking if verdict.send_back]


def _lasting(gates: StepGates, *sides: Side) -> list[Condition]:
    """The commands that should still pass after the step."""
    required = [condition for side in sides for condition in gates.required(side)]
    return [one for one in required if one.type == "command-passes" and one.verify is not False]


def _forced_commands(state: RunState) -> set[str]:
    """Those that failed when they were last run for a step. A bypass says why the run went on."""
    checks = [ref.step.exit_check for ref in state.completed_steps() if ref.step.exit_check]
    results: dict[str, bool] = {}
    for check in sorted(checks, key=lambda check: check.checked_at):
        found = _results(check.conditions)
        results |= {command: passed for command, passed in found.items() if passed or check.forced}
    return {command for command, passed in results.items() if not passed}


def _passed_commands(state: RunState, tree: str | None, *, by_driver: bool) -> set[str]:
    """Those whose newest result on this tree is a pass. The driver believes only the checks that it made."""
    results: dict[str, bool] = {}
    for event in state.folder.events() if tree else ():
        if not isinstance(event, GateChecked) or event.tree != tree or (by_driver and event.actor != "driver"):
            continue
        place = tuple(part for part in (event.stage, event.flavor, event.step_number) if part is not None)
        if state.ledger.still_counts(place, event.round):
            results |= _results(event.conditions)
    return {command for command, passed in results.items() if passed}


def _results(conditions: Iterable[CheckedCondition]) -> dict[str, bool]:
    commands = [one for one in conditions if one.type == "command-passes"]
    return {(one.facts or {}).get("command", ""): one.status == "met" for one in commands}


def _at(ref: StepRef, verdict: CheckedCondition) -> Recheck:
    return Recheck(**dict(verdict), stage=ref.stage, flavor=ref.flavor.name, step=ref.step.type)


def _listing(failed: list[Recheck]) -> str:
    return "".join(f"\n  - step {check.step}: {check.report}" for check in failed)
