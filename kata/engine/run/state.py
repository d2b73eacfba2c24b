"""Where a run stands, and what `--stage`, `--flavor` and `--step` mean there."""

from typing import TYPE_CHECKING

from kata.errors import Blocked, InvalidInput, NotFound, unknown
from kata.models.base import StageCategory
from kata.models.definitions import Flavor, Override
from kata.models.run import FINISHED, FlavorState, StageState, StepState
from kata.store.paths import checked_name
from kata.store.runs import STATE, RunFolder
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.store.transaction import Transaction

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
    def ref(self) -> str:
        """What to give `--step` to mean this occurrence and no other: its name, else its number."""
        label = self.step.label
        return label if sum(label in (s.name, s.type) for s in self.flavor.steps) == 1 else str(self.index + 1)


class RunState:
    """A run's state as read at one moment. Any damaged state file is found here, before anything is written."""

    def __init__(self, store: Store, folder: RunFolder) -> None:
        self.store = store
        self.folder = folder
        self.run = folder.run()
        self.stages = {stage: folder.stage(stage) for stage in self.run.stage_sequence}
        self._flavors = {
            (stage, name): folder.flavor(stage, name)
            for stage, state in self.stages.items()
            for name in state.selected_flavors
        }

    @property
    def current(self) -> StageCategory | None:
        """The stage to work on; None when none is left. The stages' own files outrank `currentStage`."""
        sequence = self.run.stage_sequence
        start = sequence.index(self.run.current_stage) if self.run.current_stage in sequence else 0
        remaining = (stage for stage in sequence[start:] if self.stages[stage].status not in FINISHED)
        return None if self.run.status == "completed" else next(remaining, None)

    @property
    def has_begun(self) -> bool:
        return any(state.status != "pending" or state.selected_flavors for state in self.stages.values())

    @property
    def status(self) -> str:
        if self.run.status == "failed":
            return "failed"
        return "completed" if self.current is None else "running" if self.has_begun else "pending"

    def stage(self, given: str | None) -> StageState:
        """The named stage; by default the current one, or the last of a finished run."""
        if given is None:
            return self.stages[self.current or self.run.stage_sequence[-1]]
        found = [state for stage, state in self.stages.items() if stage == given.strip().lower()]
        if not found:
            raise unknown("stage of this run", given, self.stages)
        return found[0]

    def flavor(self, stage: StageCategory, name: str) -> FlavorState:
        """A selected flavor's state. Without a file, it is what its definition, or a step of that name, implies."""
        name = checked_name(name.strip(), "flavor")
        if (stage, name) not in self._flavors:
            raise unknown(f"flavor in this run's {stage} stage", name, self.stages[stage].selected_flavors)
        if (state := self._flavors[stage, name]) is not None:
            return state
        if definition := self.store.definitions.flavor(stage, name):
            return fresh_state(definition)
        if self.store.definitions.step(name) is None:
            raise NotFound(
                f"The {stage} stage selects '{name}', which is neither a flavor nor a step.",
                f"Define it, or drop it with `kata flavor skip {self.run.id} --flavor {name} --reason TEXT`.",
            )
        return FlavorState(name=name, stage_category=stage, steps=[StepState(type=name)])

    def flavors(self, stage: StageCategory) -> list[FlavorState]:
        return [self.flavor(stage, name) for name in self.stages[stage].selected_flavors]

    def open_flavors(self, stage: StageCategory) -> list[FlavorState]:
        """The flavors that may be worked on now."""
        unfinished = [flavor for flavor in self.flavors(stage) if flavor.open_step is not None]
        return unfinished[:1] if self.stages[stage].execution_mode == "sequential" else unfinished

    def choose_flavor(self, stage: StageCategory, name: str | None, step: str | None = None) -> FlavorState:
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

    def spot(self, stage: str | None, flavor: str | None, step: str | None) -> StepRef:
        """The named step. Of several occurrences: the open one, else the last that is done, else the first."""
        state = self.choose_flavor(self.stage(stage).category, flavor, step)
        candidates = list(range(len(state.steps))) if step is None else _occurrences(state, step)
        if not candidates:
            raise unknown(f"step of flavor {state.name}", step or "", (known.label for known in state.steps))
        if state.open_step in candidates:
            return StepRef(state, state.open_step or 0)
        done = [index for index in candidates if state.steps[index].status in FINISHED]
        return StepRef(state, done[-1] if done else candidates[0])

    def override(self, spot: StepRef) -> Override:
        definition = self.store.definitions.flavor(spot.stage, spot.flavor.name)
        if definition is None or not definition.overrides:
            return _NO_OVERRIDE
        name = spot.step.name
        if name is None:
            # The original kata stores no step names; the nth step of a type is the nth in the definition.
            nth = sum(step.type == spot.step.type for step in spot.flavor.steps[: spot.index])
            names = [ref.step_name for ref in definition.steps if ref.step_type == spot.step.type]
            name = names[nth] if nth < len(names) else ""
        return definition.overrides.get(name) or _NO_OVERRIDE

    def save_stage(self, change: "Transaction", state: StageState) -> None:
        change.write(self.folder.folder(state.category) / STATE, state)
        self.stages[state.category] = state

    def save_flavor(self, change: "Transaction", state: FlavorState) -> None:
        change.write(self.folder.folder(state.stage_category, state.name) / STATE, state)
        self._flavors[state.stage_category, state.name] = state


def fresh_state(flavor: Flavor) -> FlavorState:
    steps = [StepState(type=ref.step_type, name=ref.step_name) for ref in flavor.steps]
    return FlavorState(name=flavor.name, stage_category=flavor.stage_category, steps=steps)


def _occurrences(flavor: FlavorState, ref: str) -> list[int]:
    ref = ref.strip()
    named = [index for index, step in enumerate(flavor.steps) if ref in (step.name, step.type)]
    return named or [index for index in range(len(flavor.steps)) if ref == str(index + 1)]
