"""Where a run stands, and what `--stage`, `--flavor` and `--step` mean there. `editor.py` changes it."""

from collections.abc import Iterable, Iterator
from typing import Any

from kata.errors import Blocked, InvalidInput, KataError, NotFound, unknown, warn
from kata.lookup import find_run, runs_of
from kata.models.base import StageName
from kata.models.definitions import Flavor, Override
from kata.models.run import FINISHED, FlavorState, Run, StageState, StepState
from kata.store.ledger import Place
from kata.store.paths import checked_name
from kata.store.runs import RunFolder, ledger_of
from kata.store.state import Store

_NO_OVERRIDE = Override.model_construct()


class StepRef:
    """One occurrence of a step in a flavor of a run."""

    def __init__(self, flavor: FlavorState, index: int) -> None:
        self.flavor = flavor
        self.index = index
        self.stage = flavor.stage_category

    @property
    def step(self) -> StepState:
        return self.flavor.steps[self.index]

    @property
    def word(self) -> str:
        """What to give `--step` to mean this occurrence and no other: its name, else its number."""
        label = self.step.label
        return label if sum(label in (s.name, s.type) for s in self.flavor.steps) == 1 else str(self.index + 1)

    @property
    def arguments(self) -> dict[str, Any]:
        """The `stage`, `flavor` and `step` that name it to a command."""
        return {"stage": self.stage, "flavor": self.flavor.name, "step": self.word}

    @property
    def place(self) -> Place:
        """How the ledger names it."""
        return (self.stage, self.flavor.name, self.index + 1)

    def approval_id(self, side: str) -> str:
        """The id of the gate that waits for a person on one side of this step."""
        return f"{self.stage}.{self.flavor.name}.{self.index + 1}.{side}"


class RunState:
    """A run's state as read at one moment. Any damaged state file is found here, before anything is written."""

    def __init__(self, store: Store, folder: RunFolder) -> None:
        self.store = store
        self.folder = folder
        self._definitions: dict[tuple[str, str], Flavor | None] = {}
        self._stored_run = folder.run()
        self.stages = {stage: folder.stage(stage) for stage in self._stored_run.stage_sequence}
        self._flavors = {
            (stage, name): folder.flavor(stage, name)
            for stage, state in self.stages.items()
            for name in state.selected_flavors
        }
        self.ledger = ledger_of(folder)

    @property
    def run(self) -> Run:
        return self._stored_run.as_of(self.stages)

    @property
    def id(self) -> str:
        return self.folder.id

    @property
    def current(self) -> StageName | None:
        """The stage to work on, or the one that it failed in. None when it has completed."""
        run = self.run
        if run.status == "completed":
            return None
        return run.current_stage if run.current_stage in self.stages else run.stage_sequence[0]

    @property
    def has_begun(self) -> bool:
        return any(state.has_begun for state in self.stages.values())

    def stage(self, given: str | None) -> StageState:
        """The named stage; by default the current one, or the last of a finished run."""
        if given is None:
            return self.stages[self.current or self.run.stage_sequence[-1]]
        found = [state for stage, state in self.stages.items() if stage == given.strip().lower()]
        if not found:
            raise unknown("stage of this run", given, self.stages)
        return found[0]

    def flavor(self, stage: StageName, name: str) -> FlavorState:
        """A selected flavor's state. Without a file, it is what its definition, or a step of that name, implies."""
        name = checked_name(name.strip(), "flavor")
        if (stage, name) not in self._flavors:
            raise unknown(f"flavor in this run's {stage} stage", name, self.stages[stage].selected_flavors)
        if (state := self._flavors[stage, name]) is not None:
            return state
        if definition := self.definition(stage, name):
            return fresh_state(definition)
        if self.store.definitions.step(name) is None:
            raise NotFound(
                f"The {stage} stage selects '{name}', which is neither a flavor nor a step.",
                f"Define it, or drop it with `kata flavor skip {self.run.id} --flavor {name} --reason TEXT`.",
            )
        return FlavorState(name=name, stage_category=stage, steps=[StepState(type=name)])

    def flavors(self, stage: StageName) -> list[FlavorState]:
        return [self.flavor(stage, name) for name in self.stages[stage].selected_flavors]

    def open_flavors(self, stage: StageName) -> list[FlavorState]:
        """The flavors that may be worked on now."""
        unfinished = [flavor for flavor in self.flavors(stage) if flavor.open_step is not None]
        return unfinished[:1] if self.stages[stage].execution_mode == "sequential" else unfinished

    def choose_flavor(self, stage: StageName, name: str | None, step: str | None = None) -> FlavorState:
        if name is not None:
            return self.flavor(stage, name)
        flavors = self.flavors(stage)
        if not flavors:
            raise Blocked(f"The {stage} stage has not been started.", f"Run `kata stage start {self.run.id}`.")
        if step is not None and len(flavors) > 1:
            holding = [flavor for flavor in flavors if _occurrences(flavor, step)]
            if not holding:
                raise unknown("step", step, (state.label for flavor in flavors for state in flavor.steps))
            flavors = holding
        flavors = [flavor for flavor in self.open_flavors(stage) if flavor in flavors] or flavors
        if len(flavors) > 1:
            names = ", ".join(flavor.name for flavor in flavors)
            raise InvalidInput("More than one flavor could be meant.", f"Give --flavor: {names}.", code="ambiguous")
        return flavors[0]

    def step_ref(self, stage: str | None, flavor: str | None, step: str | None) -> StepRef:
        """The named step. Of several occurrences: the open one, else the last that is done, else the first."""
        state = self.choose_flavor(self.stage(stage).category, flavor, step)
        candidates = list(range(len(state.steps))) if step is None else _occurrences(state, step)
        if not candidates:
            raise unknown(f"step of flavor {state.name}", step or "", (known.label for known in state.steps))
        if state.open_step in candidates:
            return StepRef(state, state.open_step or 0)
        done = [index for index in candidates if state.steps[index].status in FINISHED]
        return StepRef(state, done[-1] if done else candidates[0])

    def definition(self, stage: StageName, flavor: str) -> Flavor | None:
        """A flavor's definition, read once."""
        if (stage, flavor) not in self._definitions:
            self._definitions[stage, flavor] = self.store.definitions.flavor(stage, flavor)
        return self._definitions[stage, flavor]

    def reread(self, ref: StepRef) -> StepRef:
        """The same step, as it now is."""
        return StepRef(self.flavor(ref.stage, ref.flavor.name), ref.index)

    def name_of(self, ref: StepRef) -> str:
        """What the flavor's definition calls this step."""
        if ref.step.name is not None:
            return ref.step.name
        # The original kata stores no step names; the nth step of a type is the nth in the definition.
        definition = self.definition(ref.stage, ref.flavor.name)
        nth = sum(step.type == ref.step.type for step in ref.flavor.steps[: ref.index])
        listed = definition.steps if definition else []
        names = [step.step_name for step in listed if step.step_type == ref.step.type]
        return names[nth] if nth < len(names) else ref.step.type

    def override(self, ref: StepRef) -> Override:
        return override_in(self.definition(ref.stage, ref.flavor.name), self.name_of(ref))

    def is_approved(self, gate_id: str | None) -> bool:
        """Whether a person's approval of that gate stands, in any stage."""
        given = [gate for stage in self.stages.values() for gate in stage.approved_gates]
        return any(gate.gate_id == gate_id and gate.approver == "human" for gate in given)

    def is_waiting(self, gate_id: str) -> bool:
        """Whether that gate waits, in any stage."""
        return any(gate.gate_id == gate_id for stage in self.stages.values() for gate in stage.waiting_gates)

    def kind(self, stage: StageName) -> str:
        return self.stages[stage].kind or stage

    def has_work(self, stage: StageName) -> bool:
        """Whether anything of a finished stage was done. One that another tool completed may have no steps to show."""
        flavors = [flavor for flavor in self.stored_flavors() if flavor.stage_category == stage]
        if any(step.status == "completed" for flavor in flavors for step in flavor.steps):
            return True
        are_all_skipped = bool(flavors) and all(flavor.status == "skipped" for flavor in flavors)
        return self.stages[stage].status == "completed" and not are_all_skipped

    def open_steps(self, stage: StageName) -> list[StepRef]:
        """The steps that may be worked on now, one for each open flavor."""
        return [StepRef(flavor, flavor.open_step or 0) for flavor in self.open_flavors(stage)]

    def stored_flavors(self) -> list[FlavorState]:
        """The selected flavors of every stage that have a state file."""
        return [state for state in self._flavors.values() if state is not None]

    def completed_steps(self) -> list[StepRef]:
        return [ref for ref in steps_of(self.stored_flavors()) if ref.step.status == "completed"]


def steps_of(flavors: Iterable[FlavorState]) -> list[StepRef]:
    return [StepRef(flavor, index) for flavor in flavors for index in range(len(flavor.steps))]


def read_run(store: Store, run: str) -> RunState:
    return RunState(store, find_run(store, run))


def read_runs(store: Store, run: str | None, cycle: str | None) -> Iterator[RunState]:
    """One run, a cycle's runs or every run. Damage is an error only in a run that was asked for by name."""
    if run is not None:
        return iter([read_run(store, run)])
    return readable(store, runs_of(store, None, cycle))


def readable(store: Store, folders: Iterable[RunFolder]) -> Iterator[RunState]:
    """The runs that can be read, so that a damaged one does not hide the rest."""
    for folder in folders:
        try:
            yield RunState(store, folder)
        except KataError as error:
            warn(error.message)


def override_in(flavor: Flavor | None, step_name: str) -> Override:
    overrides = flavor.overrides if flavor else None
    return (overrides or {}).get(step_name) or _NO_OVERRIDE


def fresh_state(flavor: Flavor) -> FlavorState:
    steps = [StepState(type=step.step_type, name=step.step_name) for step in flavor.steps]
    return FlavorState(name=flavor.name, stage_category=flavor.stage_category, steps=steps)


def _occurrences(flavor: FlavorState, word: str) -> list[int]:
    word = word.strip()
    named = [index for index, step in enumerate(flavor.steps) if word in (step.name, step.type)]
    return named or [index for index in range(len(flavor.steps)) if word == str(index + 1)]
