"""`project.runs`: read a run, check it again, send it back or give it up."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from kata.errors import InvalidInput, KataError
from kata.lookup import find_run
from kata.models.definitions import Condition
from kata.models.plan import Plan
from kata.models.run import FlavorState, GateCheck, Landing, Run, StepState, Verification
from kata.run.checkout import checkout_of, known_tree, landings, prepare, tree_id
from kata.run.checks import Check, check_step, definition_of, evaluate
from kata.run.editor import RunEditor, edit_run
from kata.run.plan import plan_of, replan
from kata.run.rework import send_back
from kata.run.rules import stated_reason
from kata.run.state import RunState, StepRef, read_run, read_runs
from kata.run.verify import last_check, verify
from kata.store.replay import replayable
from kata.store.runs import RunFolder
from kata.workspace import ProjectAPI

_LONGEST_STOP_REASON = 16_000


class Runs(ProjectAPI):
    """Read and change runs. A run is named by its id, the start of that, or `latest`."""

    def get(self, run: str) -> Run:
        """Return the run."""
        return read_run(self._store, run).run

    def folder(self, run: str) -> RunFolder:
        """Return a reader for the run's files."""
        return find_run(self._store, run)

    def state(self, run: str) -> RunState:
        """Return the run with its stages, flavors, steps and holds."""
        return read_run(self._store, run)

    def states(self, *, cycle: str | None = None) -> Iterator[RunState]:
        """Yield the state of each run of a cycle, or of every run. A damaged one is a warning."""
        return read_runs(self._store, None, cycle)

    def edit(self, run: str, request: object = None) -> AbstractContextManager[RunEditor]:
        """Lock the run for a block that adds events to it. They are stored when the block ends without an error.

        `request` identifies the call of a `replayable` operation.
        """
        return edit_run(self._workspace, run, request)

    def plan(self, run: str) -> Plan:
        """Return the run's plan or, before its first move, the plan that it would get now."""
        return plan_of(self._workspace, read_run(self._store, run))

    def prepare(self, run: str) -> Path:
        """Do now what the run's first move would: record its tree and resolve its plan. Returns its `work_dir`."""
        self._workspace.ask("kata_before_move", object)
        with edit_run(self._workspace, run) as editor:
            return prepare(self._workspace, editor)

    def replan(self, run: str, plan: Plan | None = None) -> Plan:
        """Replace the run's plan, by default with the present method's. Only a person may. A lost check is a bypass."""
        self._workspace.require_a_person(
            "replace a run's plan", f"Say why it should change with `kata ask {run} TEXT`."
        )
        with edit_run(self._workspace, run) as editor:
            replan(self._workspace, editor, plan)
        return plan_of(self._workspace, editor)

    def landings(self, runs: Sequence[Run]) -> dict[str, Landing]:
        """Return, by run id, whether the work has landed. A run that works in place has no entry."""
        return landings(self._workspace, runs)

    def recorded_dir(self, state: RunState) -> Path | None:
        """Return the folder that the run's record names, which may be gone, or None if the run has not begun."""
        return known_tree(self._workspace, state) if state.has_begun else None

    def work_dir(self, run: str) -> Path:
        """Return the project's folder in the run's own tree, where its gate commands run."""
        return checkout_of(self._workspace, read_run(self._store, run)).work_dir

    def verify(self, run: str, *, env: Mapping[str, str] | None = None) -> Verification:
        """Run the completed steps' checks again, in the run's tree. Raises `Blocked` if one now fails."""
        return verify(self._workspace, read_run(self._store, run), env)

    def evaluate(self, run: str, conditions: Sequence[Condition], *, env: Mapping[str, str] | None = None) -> GateCheck:
        """Judge any conditions in the run's tree, as if its latest step had them, and store nothing."""
        workspace, state = self._workspace, read_run(self._store, run)
        stage = state.stage(None).category
        nowhere = StepRef(FlavorState(name="none", stage_category=stage, steps=[StepState(type="none")]), 0)
        ref = [*state.open_steps(stage), *state.completed_steps()[::-1], nowhere][0]
        checks = [Check(condition, ref, definition_of(plan_of(workspace, state), ref)) for condition in conditions]
        return evaluate(workspace, state, checks, checkout_of(workspace, state).work_dir, env=env)

    def check_again(self, run: str, ref: StepRef | None = None) -> GateCheck:
        """Evaluate a step's exit gate or, with no step, the run's last check. Nothing is stored."""
        workspace, state = self._workspace, read_run(self._store, run)
        work_dir = checkout_of(workspace, state).work_dir
        if ref is None:
            return last_check(workspace, state, work_dir, tree_id(workspace, work_dir))
        return check_step(workspace, state, ref, "exit", work_dir)

    @replayable(Run)
    def rework(self, run: str, *, to: str, reason: str, by_kata: bool = False) -> Run:
        """Open a new round from the stage `to`. What it and the later stages did is kept, and satisfies no gate."""
        reason = stated_reason(reason, "Rework")
        with edit_run(self._workspace, run, ("rework", to, reason)) as editor:
            send_back(self._workspace, editor, to, reason, by_kata=by_kata)
            return editor.change.reply(editor.run)

    def record_stop(self, run: str, event: Literal["run-blocked", "drive-ended"], *, reason: str) -> None:
        """For a driver: store that it gave up on the run, or that its drive is over. The run's state is unchanged."""
        if event not in ("run-blocked", "drive-ended"):
            raise InvalidInput(f"'{event}' is not a stop.", "Give `run-blocked` or `drive-ended`.")
        with edit_run(self._workspace, run) as editor:
            editor.emit(event, reason=self._store.masked(reason)[:_LONGEST_STOP_REASON])

    def fail(self, run: str, *, reason: str) -> Run:
        """Give a run up. Its bet counts as partial in the cooldown."""
        reason = stated_reason(reason, "Failing a run")
        with edit_run(self._workspace, run) as editor:
            if editor.run.status == "completed":
                raise KataError(f"Run {editor.id} has completed, so it can't fail.", code="run-over")
            if editor.run.status != "failed":
                editor.emit("run-failed", stage=editor.current, reason=reason)
        return editor.run
