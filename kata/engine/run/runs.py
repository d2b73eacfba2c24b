"""`project.runs`: see how runs stand, and give one up."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from kata.engine.lookup import find_run
from kata.engine.run.approvals import waiting_gates
from kata.engine.run.rules import stated_reason
from kata.engine.run.state import RunState
from kata.engine.run.surveys import positions
from kata.engine.run.verify import Verification, verify
from kata.engine.workspace import ProjectAPI
from kata.errors import KataError, NotFound
from kata.models.artifact import Artifact
from kata.models.base import StageCategory, now, to_json
from kata.models.decision import Decision, exact_mean
from kata.models.run import FlavorState, Run, StageState
from kata.models.run_views import FlavorView, RunRow, RunStatus, StageView
from kata.store.locks import hold, private_folder
from kata.store.runs import RunFolder
from kata.store.transaction import writing


class Runs(ProjectAPI):
    def get(self, run: str) -> Run:
        return self.folder(run).run()

    def folder(self, run: str) -> RunFolder:
        """A reader for the run's files."""
        return find_run(self._store, run)

    def all(self, *, cycle: str | None = None) -> list[RunRow]:
        """A cycle's runs in the order of its bets, or every run, oldest first."""
        rows = [run_row(position) for position in positions(self._store, None, cycle)]
        return rows if cycle else sorted(rows, key=lambda row: row.started_at)

    def status(self, run: str) -> RunStatus:
        position = RunState(self._store, self.folder(run))
        folder = position.folder
        decisions, artifacts, outcomes = list(folder.decisions()), list(folder.artifacts()), folder.outcomes()
        rated: list[dict[str, Any]] = [
            to_json(decision) | dict.fromkeys(("latestOutcome", "outcome") if outcome else (), to_json(outcome))
            for decision in decisions
            for outcome in [outcomes.get(decision.id)]
        ]
        return RunStatus(
            run=position.run,
            stages=[_stage_view(position, state, decisions, artifacts) for state in position.stages.values()],
            total_decisions=len(decisions),
            total_artifacts=len(artifacts),
            decisions=rated,
            bypasses=list(folder.bypasses()),
            for_human=[gate.command for gate in waiting_gates(position)],
        )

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
        return verify(self._workspace, RunState(self._store, self.folder(run)))

    def fail(self, run: str, *, reason: str) -> Run:
        """Give a run up. Its bet counts as partial in the cooldown."""
        reason = stated_reason(reason, "Failing a run")
        folder = self.folder(run)
        with self._store.change(folder.id) as change:
            position = RunState(self._store, folder)
            if position.status == "failed":
                return position.run
            if position.current is None:
                raise KataError(f"Run {folder.id} has completed, so it can't fail.", code="run-over")
            failed = position.run.replace(status="failed", failure_reason=reason, completed_at=now())
            change.write(folder.run_file, failed)
            if (state := position.stages[position.current]).status == "running":
                position.save_stage(change, state.replace(status="failed"))
        return failed


def run_row(position: RunState) -> RunRow:
    run = position.run
    return RunRow(
        id=run.id,
        short_id=run.id[:8],
        cycle_id=run.cycle_id,
        bet_id=run.bet_id,
        bet_prompt=run.bet_prompt,
        status=position.status,
        current_stage=position.current or run.current_stage,
        stage_sequence=run.stage_sequence,
        stage_statuses={stage: state.status for stage, state in position.stages.items()},
        started_at=run.started_at,
        completed_at=run.completed_at,
        duration_ms=round((run.completed_at - run.started_at).total_seconds() * 1000) if run.completed_at else None,
    )


def _flavor_state(position: RunState, stage: StageCategory, name: str) -> FlavorState:
    try:
        return position.flavor(stage, name)
    except NotFound:
        # The status is where one looks to find out what is wrong, so an undefined flavor is shown, without steps.
        return FlavorState(name=name, stage_category=stage)


def _stage_view(
    position: RunState, state: StageState, decisions: list[Decision], artifacts: list[Artifact]
) -> StageView:
    stage, folder = state.category, position.folder
    confidences = Counter(decision.confidence for decision in decisions if decision.stage_category == stage)
    own = [artifact for artifact in artifacts if artifact.stage_category == stage]
    flavors = [_flavor_state(position, stage, name) for name in state.selected_flavors]
    return StageView(
        category=stage,
        status=state.status,
        execution_mode=state.execution_mode,
        selected_flavors=state.selected_flavors,
        gaps=state.gaps,
        pending_gates=state.waiting_gates,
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
