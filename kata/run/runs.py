"""`project.runs`: see how runs stand, and give one up."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kata.errors import InvalidInput, KataError
from kata.lookup import find_run
from kata.models.run import Run
from kata.models.run_views import RunDiff, RunRow, RunStatus
from kata.models.verification import Verification
from kata.run.branches import landings
from kata.run.rules import stated_reason
from kata.run.state import read_run, read_runs
from kata.run.trees import tree_to_check
from kata.run.views import run_row, run_status
from kata.store.locks import hold, private_folder
from kata.store.replay import replayable
from kata.store.runs import RunFolder
from kata.store.transaction import writing
from kata.workspace import ProjectAPI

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
        """A cycle's runs in the order of its bets, each with its `landing`; or every run, oldest first."""
        states = list(read_runs(self._store, None, cycle))
        branches = landings(self._workspace, [state.run for state in states]) if cycle else {}
        rows = [run_row(self._workspace, state, branches.get(state.id)) for state in states]
        return rows if cycle else sorted(rows, key=lambda row: row.started_at)

    def status(self, run: str) -> RunStatus:
        """The run's stages, flavors and steps, with its decisions and bypasses."""
        return run_status(self._workspace, read_run(self._store, run))

    def diff(self, run: str) -> RunDiff:
        """The run's own change, with what is not committed yet. It needs git."""
        from kata.run.diff import run_diff

        return run_diff(self._store.path.parent, self.status(run))

    def work_dir(self, run: str) -> Path:
        """The project's folder in the run's own tree, where its gate commands run."""
        return tree_to_check(self._workspace, read_run(self._store, run))

    def events(self, run: str, *, follow: bool = False) -> Iterator["Event"]:
        """What has happened to the run, oldest first. With `follow`, wait for more until the run is over."""
        from kata.run import events

        folder = self.folder(run)
        return events.follow(self._store, folder) if follow else folder.events()

    @contextmanager
    def claim(self, run: str) -> Iterator[None]:
        """Be the run's only driver for the length of the block, or raise. Other commands are not held up."""
        from kata.run.watch import review_unfinished_attempt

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
            review_unfinished_attempt(self._workspace, run_id)
            yield

    def watch(self, run: str) -> AbstractContextManager[None]:
        """Around a worker's attempt. If the method or the run's state is edited meanwhile, a gate asks a person.

        A step that the worker completes itself is checked again, and sent back if it fails.
        """
        from kata.run.watch import watch

        return watch(self._workspace, self.folder(run).id)

    def verify(self, run: str) -> Verification:
        """Run the completed steps' gate commands again, in the run's tree. Raises `Blocked` if one now fails."""
        from kata.run.verify import verify

        return verify(self._workspace, read_run(self._store, run))

    @replayable(Run)
    def rework(self, run: str, *, to: str, reason: str) -> Run:
        """Open a new round from the stage `to`. What it and the later stages did is kept, and satisfies no gate."""
        from kata.run.editor import edit_run
        from kata.run.rework import send_back

        reason = stated_reason(reason, "Rework")
        with edit_run(self._workspace, run, ("rework", to, reason)) as editor:
            send_back(self._workspace, editor, to, reason)
            return editor.reply(editor.run)

    def record_stop(self, run: str, event: Literal["run-blocked", "drive-ended"], *, reason: str) -> None:
        """For a driver: store that it gave up on the run, or that its drive is over. The run's state is unchanged."""
        from kata.run.editor import edit_run

        if event not in ("run-blocked", "drive-ended"):
            raise InvalidInput(f"'{event}' is not a stop.", "Give `run-blocked` or `drive-ended`.")
        with edit_run(self._workspace, run) as editor:
            editor.record_stop(event, reason)

    def fail(self, run: str, *, reason: str) -> Run:
        """Give a run up. Its bet counts as partial in the cooldown."""
        from kata.run.editor import edit_run

        reason = stated_reason(reason, "Failing a run")
        with edit_run(self._workspace, run) as editor:
            if editor.run.status == "completed":
                raise KataError(f"Run {editor.id} has completed, so it can't fail.", code="run-over")
            if editor.run.status != "failed":
                editor.fail(reason)
        return editor.run
