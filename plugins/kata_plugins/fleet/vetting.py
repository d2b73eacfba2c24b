"""Add another machine's events to a run one by one, and refuse any that kata would not let a driver cause.

What a command printed, and whether it passed, can't be checked from here.
"""

from collections.abc import Sequence

from kata import (
    BypassEvent,
    Event,
    Flavor,
    GateChecked,
    GateEvent,
    GatesConfig,
    InvalidInput,
    PendingGate,
    Plan,
    RunEditor,
    RunReworked,
    Side,
    StepRef,
    has_approval,
    lacks_approval,
    require_turn,
    to_json,
)

_FINISHED = ("completed", "skipped")
_FOR_A_PERSON = ("run-started", "run-planned", "gate-rejected")


class Vetting:
    """Each event is judged against the state that the events before it gave. A refusal is a `KataError`."""

    def __init__(self, editor: RunEditor, plan: Plan, settings: GatesConfig) -> None:
        self._editor = editor
        self._plan = plan
        self._settings = settings
        #: The holds that may be withdrawn: those about work that was sent back, and those that these events raised.
        self._withdrawable: list[PendingGate] = []

    def add_events(self, events: Sequence[Event]) -> None:
        """Check each event and add it to the editor."""
        unstarted = [name for name, stage in self._editor.stages.items() if not stage.selected_flavors]
        for event in events:
            try:
                self._check(event)
                self._editor.add(event)
            except (LookupError, TypeError, AttributeError):
                raise InvalidInput(f"Its {event.type} event {event.id} is malformed.") from None
        # A stage may start with several flavors, each in an event of its own.
        for stage in unstarted:
            self._check_choice(stage)

    def _check(self, event: Event) -> None:
        editor, fields = self._editor, to_json(event)
        if event.run_id != editor.id:
            raise InvalidInput(f"An event is of another run, {event.run_id}.")
        if event.actor == "human" or event.type in _FOR_A_PERSON or "state" in fields:
            raise _only_a_person(event)
        # Events are read in the order of their rounds, so a false round would move one to where it was not checked.
        if event.round != editor.run.round + isinstance(event, RunReworked):
            raise InvalidInput(f"Its {event.type} event is of round {event.round}, out of order.")
        if fields.get("file"):
            editor.folder.file(fields["file"])  # This refuses a path that leaves the run's folder.
        match event:
            case GateEvent():
                self._check_hold(event)
            case RunReworked():
                self._check_rework(event)
            case BypassEvent():
                self._check_bypass(event)
            case GateChecked() if event.passed and "stepNumber" in fields:
                self._check_gate(event, event.side)
            case Event(type="step-started"):
                self._check_gate(event, "entry")
            case Event(type="step-completed"):
                step = self._check_gate(event, "exit").step
                if not (step.has_entered and step.exit_check and step.exit_check.passed):
                    raise InvalidInput(f"It completes step {step.label} without passing its gates.")
            case Event(type="flavor-selected"):
                self._check_steps(self._current_stage(event), fields["flavor"], fields["steps"])
            case Event(type="stage-started"):
                self._current_stage(event)
            case Event(type="stage-completed"):
                self._check_stage_end(self._current_stage(event))
            case Event(type="run-completed"):
                if editor.run.is_over or editor.stage(None).status not in _FINISHED:
                    raise InvalidInput(f"It completes the run without its {editor.stage(None).category} stage.")
            case _ if event.type.startswith(("gate-", "bypass-")) and fields.keys() & {"gate", "bypass"}:
                raise InvalidInput(f"It has an event of the unknown type {event.type}.")

    def _current_stage(self, event: Event) -> str:
        state = self._editor.stage(None)
        if event.stage != state.category or state.status in _FINISHED or self._editor.run.is_over:
            raise InvalidInput(f"Its {event.type} event is not of the stage that the run is at.")
        return state.category

    def _check_hold(self, event: GateEvent) -> None:
        gate, stage = event.gate, self._editor.stages[event.stage or ""]
        if event.type == "gate-raised":
            if any(other.gate_id == gate.gate_id for other in stage.waiting_gates):
                raise InvalidInput(f"It replaces gate {gate.gate_id}, which waits for a person.")
            self._withdrawable.append(gate)
        elif event.type == "gate-approved":
            was_rejected = any(other.gate_id == gate.gate_id for other in self._rejected_by_hand(stage.category))
            if gate.gate_type != "confidence-gate" or gate not in stage.waiting_gates or was_rejected:
                raise InvalidInput(f"It approves gate {gate.gate_id}.")
        elif gate not in stage.waiting_gates or gate not in self._withdrawable:
            raise InvalidInput(f"It drops gate {gate.gate_id}, which waits for a person.")

    def _check_rework(self, event: RunReworked) -> None:
        editor, sequence = self._editor, self._editor.run.stage_sequence
        if not event.stages or editor.run.status == "failed":
            raise _only_a_person(event)
        reached = sequence[: sequence.index(editor.stage(None).category) + 1]
        if event.stage not in reached or event.stages != sequence[sequence.index(event.stage) :]:
            raise InvalidInput("It sends the work back without redoing every later stage.")
        self._withdrawable += [gate for _, gate in editor.holds() if gate.scope in ("work", "landing")]

    def _check_bypass(self, event: BypassEvent) -> None:
        kind, editor = event.bypass.kind, self._editor
        if kind == "yolo":
            return
        for gates in (self._settings, self._plan.gates):
            is_allowed = gates.allow_force if kind == "force" else gates.allow_skip
            if kind == "gate-changed" or not (is_allowed and gates.agent_bypass):
                raise InvalidInput(f"It has a {kind}, which this project allows only a person.")
        if kind == "force":
            return
        stage = event.stage or ""
        self._check_no_hold(stage, is_ending=kind == "stage-skip")
        skipped = editor.flavors(stage) if kind == "stage-skip" else [editor.flavor(stage, event.flavor or "")]
        for ref in editor.steps():
            is_dropped = ref.flavor in skipped and ref.flavor.open_step is not None and ref.step.status not in _FINISHED
            if is_dropped and lacks_approval(editor, self._plan, ref, "entry", "exit"):
                raise InvalidInput(f"It skips step {ref.step.label} without its approval.")
        if not skipped and any(has_approval(self._plan, flavor) for flavor in self._usual_flavors(stage)):
            raise InvalidInput(f"It skips the {stage} stage without its approval.")

    def _check_gate(self, event: Event, side: Side) -> StepRef:
        """Return the step whose gate the event passes, if it is that step's turn and no approval is missing."""
        flavor = self._editor.flavor(event.stage or "", event.flavor or "")
        ref = StepRef(flavor, (event.step_number or 0) - 1)
        require_turn(self._editor, ref)
        if lacks_approval(self._editor, self._plan, ref, side):
            raise InvalidInput(f"It passes step {ref.step.label} without its approval.")
        return ref

    def _check_steps(self, stage: str, name: str, steps: object) -> None:
        flavor, hint = self._plan.flavor(stage, name), self._plan.hints.get(stage)
        if flavor is None or (hint and hint.strategy == "restrict" and name not in hint.recommended):
            raise InvalidInput(f"It selects flavor {name}, which the run's plan does not allow.")
        if steps != [[listed.step_name, listed.step_type] for listed in flavor.steps]:
            raise InvalidInput(f"It gives flavor {name} other steps than the run's plan does.")

    def _check_choice(self, stage: str) -> None:
        """Refuse flavors that go round the approval in the stage's default one, unless the run's kata asks for them."""
        plan, names = self._plan, self._editor.stages[stage].selected_flavors
        usual, hint = plan.flavor(stage, plan.default_flavors.get(stage, "")), plan.hints.get(stage)
        if not names or not usual or (hint and names[0] in hint.recommended):
            return
        chosen = [one for one in plan.flavors if one.stage_category == stage and one.name in names]
        if has_approval(plan, usual) and not any(has_approval(plan, flavor) for flavor in chosen):
            raise InvalidInput(f"It takes flavor {names[0]} in place of {usual.name}, which has an approval.")

    def _check_stage_end(self, stage: str) -> None:
        self._check_no_hold(stage, is_ending=True)
        if not self._editor.flavors(stage) or self._editor.open_steps(stage):
            raise InvalidInput(f"It ends the {stage} stage without its steps.")

    def _check_no_hold(self, stage: str, *, is_ending: bool) -> None:
        if gates := self._editor.stages[stage].blocking_gates:
            raise InvalidInput(f"It goes past gate {gates[0].gate_id}, which waits for a person.")
        if is_ending and self._rejected_by_hand(stage):
            raise InvalidInput(f"It ends the {stage} stage without a gate that a person rejected.")

    def _rejected_by_hand(self, stage: str) -> list[PendingGate]:
        """Return the stage's hand-set gates that a person has rejected, and has yet to approve."""
        rejected = [PendingGate.build(**gate) for gate in self._editor.fold.rejected if gate["stage"] == stage]
        return [gate for gate in rejected if gate.scope == "stage"]

    def _usual_flavors(self, stage: str) -> list[Flavor]:
        """Return the flavors that the stage would take: those of the run's kata, else the default, else any."""
        hint = self._plan.hints.get(stage)
        available = [flavor for flavor in self._plan.flavors if flavor.stage_category == stage]
        recommended = [flavor for flavor in available if hint and flavor.name in hint.recommended]
        default = [flavor for flavor in available if flavor.name == self._plan.default_flavors.get(stage)]
        return recommended or default or available


def _only_a_person(event: Event) -> InvalidInput:
    return InvalidInput(f"It has a {event.type} event that only a person can cause.")
