"""`project.loans`: lend a run to another machine, and store what comes back."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from kata import KataError, Project, RunEditor, RunFolder, read_json
from kata_plugins.fleet.lent import LOANS, is_taking_in, loan_file
from kata_plugins.fleet.returned import DRAFTS, Returned
from kata_plugins.fleet.vetting import Vetting


class Loans:
    """Lets a scheduler have runs driven elsewhere. While a run is lent, every other write to it is refused.

    A loan has a note, in which the scheduler keeps what must outlast its process.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store

    def all(self) -> list[str]:
        """Return the ids of the runs that are lent."""
        return self._store.files.names(self._store.path / LOANS, ".json")

    def note(self, run: str) -> dict[str, Any] | None:
        """Return the loan's note, or None if the run is not lent."""
        folder = self._project.runs.folder(run)
        with self._store.change(folder.id):  # If `take_in` was killed, this finishes it.
            return dict(read_json(loan_file(folder))) if loan_file(folder).exists() else None

    def lend(self, run: str, note: Mapping[str, Any]) -> None:
        """Mark a run as lent. One that has not begun first records its tree and resolves its plan."""
        self._project.runs.prepare(run)
        with self._project.runs.edit(run) as editor:
            editor.change.write(loan_file(editor.folder), note)

    def replace_note(self, run: str, note: Mapping[str, Any]) -> None:
        """Replace the note of a run that is lent."""
        folder = self._project.runs.folder(run)
        with self._store.change(folder.id) as change:
            _require_lent(folder)
            change.write(loan_file(folder), note)

    def files(self, run: str) -> dict[str, bytes]:
        """Return a run's files by their paths in its folder, and under `drafts/` those of its output folders."""
        folder = self._project.runs.folder(run)
        places = {"": folder.path, DRAFTS: self._store.drafts_dir(folder.id)}
        return {
            prefix + file.relative_to(place).as_posix(): file.read_bytes()
            for prefix, place in places.items()
            for file in sorted(place.rglob("*"))
            if file.is_file() and not file.is_symlink() and ".git" not in file.relative_to(place).parts
        }

    def take_in(self, run: str, files: Mapping[str, bytes]) -> None:
        """Store what is new in `files`, which are as `files` gave them elsewhere. A repeat records nothing twice.

        Without `run.json` they count as a part of the run's files, and nothing that they lack is removed.
        Raises a `KataError` of code `refused-work`, and stores nothing, if they hold what no driver may do.
        """
        plan = self._project.runs.plan(run)
        with self._edit_lent(run) as editor:
            try:
                returned = Returned(editor, files)
                returned.add_records()
                Vetting(editor, plan, self._project.config.gates).add_events(returned.events)
            except KataError as error:
                raise KataError(f"What the worker sent was refused. {error.message}", code="refused-work") from None
            self._project.private_folder("scratch")  # This keeps the drafts out of git.
            returned.write_plain_files()

    def end(self, run: str) -> None:
        """Let the run be written to again."""
        folder = self._project.runs.folder(run)
        with self._store.change(folder.id) as change:
            change.remove(loan_file(folder))

    @contextmanager
    def _edit_lent(self, run: str) -> Iterator[RunEditor]:
        """Edit a run although it is lent. The plugins that hear of its events afterwards still can't write to it."""
        with ExitStack() as stack:
            token = is_taking_in.set(True)
            try:
                editor = stack.enter_context(self._project.runs.edit(run))
            finally:
                is_taking_in.reset(token)
            _require_lent(editor.folder)
            yield editor


def _require_lent(folder: RunFolder) -> None:
    if not loan_file(folder).exists():
        raise KataError(f"Run {folder.id[:8]} is not lent.", code="wrong-state")
