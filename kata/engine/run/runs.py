"""`project.runs`: see how runs stand, and give one up."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from kata.engine.lookup import find_run
from kata.engine.run.approvals import waiting_gates
from kata.engine.run.rules import stated_reason
from kata.engine.run.state import RunState, read_run, read_runs
from kata.engine.run.verify import Verification, verify
from kata.engine.workspace import ProjectAPI
from kata.errors import KataError, NotFound
from kata.models.artifact import Artifact
from kata.models.base import StageName, to_json
from kata.models.decision import Decision, exact_mean
from kata.models.run import FlavorState, Run, StageState
from kata.models.run_views import FlavorView, RunRow, RunStatus, StageView
from kata.store.locks import hold, private_folder
from kata.store.runs import RunFolder
from kata.store.transaction import writing

if TYPE_CHECKING:
    from kata.models.event import Event


class Runs(ProjectAPI):
    """A run is named by its id, or the start of it."""

    def get(self, run: str) -> Run:
        """The run, with the status that its stages show."""
        return read_run(self._store, run).run

    def folder(self, run: str) -> RunFolder:
        """A reader for the run's files."""
        return find_run(self._store, run)

    def all(self, *, cycle: str | None = None) -> list[RunRow]:
        """A cycle's runs in the order of its bets, or every run, oldest first."""
        rows = [run_row(state) for state in read_runs(self._store, None, cycle)]
        return rows if cycle else sorted(rows, key=lambda row: row.started_at)

    def status(self, run: str) -> RunStatus:
        """The run's stages, flavors and steps, with its decisions and bypasses."""
        state = read_run(self._store, run)
        folder = state.folder
        decisions, artifacts, outcomes = list(folder.decisions()), list(folder.artifacts()), folder.outcomes()
        rated: list[dict[str, Any]] = [to_json(decision) for decision in decisions]
        for decision in rated:
            if outcome := outcomes.get(decision["id"]):
                decision["latestOutcome"] = decision["outcome"] = to_json(outcome)
        return RunStatus(
            run=state.run,
            stages=[_stage_view(state, stage, decisions, artifacts) for stage in state.stages.values()],
            total_decisions=len(decisions),
            total_artifacts=len(artifacts),
            decisions=rated,
            bypasses=list(folder.bypasses()),
            for_human=[gate.command for gate in waiting_gates(state)],
        )

    def events(self, run: str, *, follow: bool = False) -> Iterator["Event"]:
        """What has happened to the run, oldest first. With `follow`, wait for more until the run is over."""
        from kata.engine.run import events

        folder = self.folder(run)
        return events.follow(self._store, folder) if follow else folder.events()

    @contextmanager
    def claim(self, run: str) -> Iterator[None]:
        """Be the run's only driver for the length of the block, or raise. Other commands are not held up."""
        run_id, files = self.folder(run).id, self._store.files
        with ExitStack() as stack:
            try:
                with writing(files.kata_dir):
                    stack.enter_context(hold(files.safe(private_folder(files, "locks") / f"{run_id}.driver"), wait=0))
            except KataError as error:
                if error.code != "locked":
                    raise
                raise KataError(
                    f"Another driver has run {run_id}.", "Let it finish, or stop it.", code="claimed"
                ) from None
            yield

    def verify(self, run: str) -> Verification:
        """Run the completed steps' gate commands on the present tree. Raises `Blocked` if one now fails."""
        return verify(self._workspace, read_run(self._store, run))

    def fail(self, run: str, *, reason: str) -> Run:
        """Give a run up. Its bet counts as partial in the cooldown."""
        from kata.engine.run.editor import edit_run

        reason = stated_reason(reason, "Failing a run")
        with edit_run(self._workspace, run) as editor:
            if editor.run.status == "completed":
                raise KataError(f"Run {editor.id} has completed, so it can't fail.", code="run-over")
            if editor.run.status != "failed":
                editor.fail(reason)
        return editor.run


def run_row(state: RunState) -> RunRow:
    run = state.run
    return RunRow(
        id=run.id,
        short_id=run.id[:8],
        cycle_id=run.cycle_id,
        bet_id=run.bet_id,
        bet_prompt=run.bet_prompt,
        status=run.status,
        current_stage=state.current or run.current_stage,
        stage_sequence=run.stage_sequence,
        stage_statuses={name: stage.status for name, stage in state.stages.items()},
        started_at=run.started_at,
        completed_at=run.completed_at,
        duration_ms=round((run.completed_at - run.started_at).total_seconds() * 1000) if run.completed_at else None,
    )


def _flavor_state(state: RunState, stage: StageName, name: str) -> FlavorState:
    try:
        return state.flavor(stage, name)
    except NotFound:
        # The status is where one looks to find out what is wrong, so an undefined flavor is shown, without steps.
        return FlavorState(name=name, stage_category=stage)


def _stage_view(state: RunState, stored: StageState, decisions: list[Decision], artifacts: list[Artifact]) -> StageView:
    stage, folder = stored.category, state.folder
    confidences = Counter(decision.confidence for decision in decisions if decision.stage_category == stage)
    own = [artifact for artifact in artifacts if artifact.stage_category == stage]
    flavors = [_flavor_state(state, stage, name) for name in stored.selected_flavors]
    return StageView(
        category=stage,
        status=stored.status,
        execution_mode=stored.execution_mode,
        selected_flavors=stored.selected_flavors,
        gaps=stored.gaps,
        pending_gates=stored.waiting_gates,
        decision_count=confidences.total(),
        avg_confidence=exact_mean(confidences),
        artifact_count=len(own),
        flavors=[
            FlavorView(
                name=flavor.name,
                status=flavor.status,
                step_count=len(flavor.steps),
                completed_steps=sum(step.status == "completed" for step in flavor.steps),
                current_step=flavor.open_step,
                artifact_count=sum(artifact.flavor == flavor.name for artifact in own),
                steps=flavor.steps,
            )
            for flavor in flavors
        ],
        has_synthesis=folder.synthesis(stage) is not None,
    )
