"""Where a run stands, and what `--stage`, `--flavor` and `--step` mean there. `editor.py` changes it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kata.errors import Blocked, InvalidInput, KataError, unknown, warn
from kata.installed import first_answer
from kata.lookup import find_run, runs_of
from kata.models.base import StageName
from kata.models.run import FINISHED, NAMED_TREE, FlavorState, PendingGate, StageState, StepState
from kata.store.runs import RunFolder
from kata.store.state import Store


class StepRef:
    """One occurrence of a step in a flavor of a run."""

    def __init__(self, flavor: FlavorState, index: int) -> None:
        self.flavor = flavor
        self.index = index
        self.stage = flavor.stage_category

    @property
    def step(self) -> StepState:
        """The step's state."""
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
    def place(self) -> dict[str, Any]:
        """The fields that name it in an event."""
        return {"stage": self.stage, "flavor": self.flavor.name, "step": self.step.type, "step_number": self.index + 1}

    def approval_id(self, side: str) -> str:
        """Return the id of the hold that waits for a person on one side of this step."""
        return f"{self.stage}.{self.flavor.name}.{self.index + 1}.{side}"


class RunState:
    """A run's state as its events gave it at one moment."""

    def __init__(self, store: Store, folder: RunFolder) -> None:
        self.store = store
        self.folder = folder
        self.id = folder.id
        self._read()

    def _read(self) -> None:
        folder = self.folder
        #: The same state as plain JSON, with what no record shows, such as the tree that the round began with.
        self.fold = folder.fold()
        self.run = folder.run()
        #: By name, in order, without the ids of their decisions.
        self.stages = {stage: folder.stage(stage, with_decisions=False) for stage in self.run.stage_sequence}
        self._flavors = {place: flavor for place in self.fold.flavors if (flavor := folder.flavor(*place))}

    @property
    def current(self) -> StageName | None:
        """The stage to work on, or the one that the run failed in. None when it has completed."""
        if self.run.status == "completed":
            return None
        return self.run.current_stage or self.run.stage_sequence[0]

    @property
    def has_begun(self) -> bool:
        """Whether any stage has been started or skipped."""
        return any(state.has_begun for state in self.stages.values())

    @property
    def is_one_step(self) -> bool:
        """Whether the run has a single step, so that messages need not say which step or stage they are about."""
        return len(self.stages) == 1 and len(self.steps()) <= 1

    @property
    def tree(self) -> Path | None:
        """The project's folder in the tree where the work is done, once that is recorded. It may be gone.

        For a named tree that this machine does not have, it is the stored name, which leads to no folder.
        """
        stored, root = self.run.work_dir, self.store.path.parent
        if stored and stored.startswith(NAMED_TREE):
            return Path(first_answer("kata_find_tree", root=root, name=stored.removeprefix(NAMED_TREE)) or stored)
        return Path(os.path.normpath(root / os.path.expanduser(stored))) if stored else None

    def stage(self, given: str | None) -> StageState:
        """Return the named stage; by default the current one, or the last of a finished run."""
        name = self.current or self.run.stage_sequence[-1] if given is None else given.strip().lower()
        if name not in self.stages:
            raise unknown("stage of this run", given or name, self.stages)
        return self.stages[name]

    def kind(self, stage: StageName) -> str:
        """Return which of the four stages this one is, or is like."""
        return self.stages[stage].kind or stage

    def flavor(self, stage: StageName, name: str) -> FlavorState:
        """Return a selected flavor's state."""
        if (stage, name.strip()) not in self._flavors:
            raise unknown(f"flavor in this run's {stage} stage", name, self.stages[stage].selected_flavors)
        return self._flavors[stage, name.strip()]

    def flavors(self, stage: StageName | None = None) -> list[FlavorState]:
        """Return the selected flavors of one stage, or of all."""
        stages = [self.stages[stage]] if stage else self.stages.values()
        return [self.flavor(one.category, name) for one in stages for name in one.selected_flavors]

    def open_steps(self, stage: StageName) -> list[StepRef]:
        """Return the steps that may be worked on now: one for each flavor whose turn it is."""
        steps = [StepRef(flavor, flavor.open_step) for flavor in self.flavors(stage) if flavor.open_step is not None]
        return steps[:1] if self.stages[stage].execution_mode == "sequential" else steps

    def open_flavors(self, stage: StageName) -> list[FlavorState]:
        """Return the flavors that may be worked on now."""
        return [ref.flavor for ref in self.open_steps(stage)]

    def steps(self) -> list[StepRef]:
        """Return every step of the selected flavors, in order."""
        return [StepRef(flavor, index) for flavor in self.flavors() for index in range(len(flavor.steps))]

    def completed_steps(self) -> list[StepRef]:
        """Return the steps that are complete, in order."""
        return [ref for ref in self.steps() if ref.step.status == "completed"]

    def choose_flavor(self, stage: StageName, name: str | None, step: str | None = None) -> FlavorState:
        """Return the named flavor, or else the only one that could be meant."""
        if name is not None:
            return self.flavor(stage, name)
        flavors = self.flavors(stage)
        if not flavors:
            raise Blocked(f"The {stage} stage has not been started.", f"Run `kata stage start {self.id}`.")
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
        """Return the named step. Of several occurrences: the open one, else the last that is done, else the first."""
        state = self.choose_flavor(self.stage(stage).category, flavor, step)
        candidates = list(range(len(state.steps))) if step is None else _occurrences(state, step)
        if not candidates:
            raise unknown(f"step of flavor {state.name}", step or "", (known.label for known in state.steps))
        if state.open_step in candidates:
            return StepRef(state, state.open_step or 0)
        done = [index for index in candidates if state.steps[index].status in FINISHED]
        return StepRef(state, done[-1] if done else candidates[0])

    def reread(self, ref: StepRef) -> StepRef:
        """Return the same step as it now is."""
        return StepRef(self.flavor(ref.stage, ref.flavor.name), ref.index)

    def holds(self) -> list[tuple[StageName, PendingGate]]:
        """Return each hold that waits, with its stage."""
        return [(name, hold) for name, stage in self.stages.items() for hold in stage.waiting_gates]

    def is_approved(self, gate_id: str | None) -> bool:
        """Return whether a person's approval of that hold stands. This is kata's one definition of "approved".

        A gate that was set by hand never counts: anyone could give it the id of a check's hold, and another reason.
        """
        given = [gate for stage in self.stages.values() for gate in stage.approved_gates if gate.gate_id == gate_id]
        return any(gate.approver == "human" and gate.scope != "stage" for gate in given)


def read_run(store: Store, run: str) -> RunState:
    """Read the run that an id, or the start of one, stands for."""
    return RunState(store, find_run(store, run))


def read_runs(store: Store, run: str | None, cycle: str | None) -> Iterator[RunState]:
    """Read one run, a cycle's runs or every run. A damaged run is a warning, unless it was asked for by name."""
    for folder in runs_of(store, run, cycle):
        try:
            yield RunState(store, folder)
        except KataError as error:
            if run is not None:
                raise
            warn(error.message)


def _occurrences(flavor: FlavorState, word: str) -> list[int]:
    word = word.strip()
    named = [index for index, step in enumerate(flavor.steps) if word in (step.name, step.type)]
    return named or [index for index in range(len(flavor.steps)) if word == str(index + 1)]
