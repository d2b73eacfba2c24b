"""`project.loans`."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kata.errors import KataError
from kata.lending.returned import DRAFTS, Returned
from kata.lending.vetting import require_allowed
from kata.lookup import find_run
from kata.run.changes import keep_run
from kata.run.editor import edit_run
from kata.run.events import announce
from kata.run.method_edits import require_method_unedited
from kata.run.state import RunState
from kata.run.trees import tree_to_check
from kata.store.files import read_json
from kata.workspace import ProjectAPI


class Loans(ProjectAPI):
    """For a scheduler that has runs driven elsewhere. While a run is lent, every other write to it is refused.

    A loan's note is the scheduler's own, and outlasts its process.
    """

    def all(self) -> list[str]:
        """The ids of the runs that are lent."""
        return self._store.lent_run_ids()

    def note(self, run: str) -> dict[str, Any] | None:
        """None if the run is not lent."""
        file = self._store.loan_file(find_run(self._store, run).id)
        with self._store.change(file.stem):  # If `take_in` was killed, this finishes it.
            return dict(read_json(file)) if file.exists() else None

    def lend(self, run: str, note: Mapping[str, Any]) -> None:
        """A run that has not begun first records its tree and the gates that it keeps."""
        require_method_unedited(self._workspace)
        with edit_run(self._workspace, run) as editor:
            keep_run(self._workspace, editor, tree_to_check(self._workspace, editor))
            editor.change.write(self._store.loan_file(editor.id), note)

    def replace_note(self, run: str, note: Mapping[str, Any]) -> None:
        """Of a run that is lent."""
        run_id = find_run(self._store, run).id
        with self._store.change(run_id) as change:
            self._require_lent(run_id)
            change.write(self._store.loan_file(run_id), note)

    def files(self, run: str) -> dict[str, bytes]:
        """A run's files by their paths in its folder, and under `drafts/` those of its output folders."""
        folder = find_run(self._store, run)
        places = {"": folder.path, DRAFTS: self._store.drafts_dir(folder.id)}
        return {
            prefix + file.relative_to(place).as_posix(): file.read_bytes()
            for prefix, place in places.items()
            for file in sorted(place.rglob("*"))
            if file.is_file() and not file.is_symlink() and ".git" not in file.relative_to(place).parts
        }

    def take_in(self, run: str, files: Mapping[str, bytes]) -> None:
        """Store what is new in `files`, which are as `files` gave them elsewhere. A repeat records nothing twice.

        Without `run.json` they count as a part, and nothing that they lack is removed.
        Raises a `KataError` of code `refused-work`, and stores nothing, if they hold what no driver may do.
        """
        folder = find_run(self._store, run)
        with self._store.change(folder.id) as change, TemporaryDirectory() as scratch:
            self._require_lent(folder.id)
            before = RunState(self._store, folder)
            try:
                returned = Returned(before, files)
                require_allowed(self._workspace, before, returned.preview(Path(scratch)), returned.events)
            except KataError as error:
                raise KataError(f"What the worker sent was refused. {error.message}", code="refused-work") from None
            returned.store(change)
        announce(self._workspace, returned.events)

    def end(self, run: str) -> None:
        """Let the run be written to again."""
        folder = find_run(self._store, run)
        with self._store.change(folder.id) as change:
            change.remove(self._store.loan_file(folder.id))

    def _require_lent(self, run_id: str) -> None:
        if not self._store.loan_file(run_id).exists():
            raise KataError(f"Run {run_id[:8]} is not lent.", code="wrong-state")
