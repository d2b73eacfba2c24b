"""Send a run to the fleet, and store what a worker sends back.

The coordinator keeps a worktree of the run's branch, without running its setup, so that approvals, diffs and landing
see the code as they do after a local drive.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from kata import KataError, Project, warn
from kata_plugins.fleet.connection import Connection
from kata_plugins.fleet.context import bet_context, method_context
from kata_plugins.fleet.loans import Loans
from kata_plugins.fleet.parcels import Ending, Parcel, WorktreeState
from kata_plugins.fleet.worktree_state import capture, restore
from kata_plugins.git.api import NO_HOOKS, Git, Repository, Tree, identity_options

_MOST_EARLIER_PARCELS = 100


class Loan(msgspec.Struct):
    job: str
    address: str
    remote: str
    #: A digest of the method and the budget that went with the run.
    terms: str
    #: The state that the coordinator's worktree was last set to.
    work: WorktreeState
    #: The newest commit whose parcel has been stored.
    seen: str | None = None
    ending: Ending | None = None


class RemoteRuns:
    def __init__(self, project: Project, connection: Connection) -> None:
        self._project = project
        self._loans = Loans(project)
        self._connection = connection
        self._git = Git(project.kata_dir.parent)
        self._repository = Repository(project, set_up=False)

    def loan(self, run_id: str) -> Loan | None:
        note = self._loans.note(run_id)
        return None if note is None else msgspec.convert(note, Loan)

    def lend(self, run_id: str, **settings: object) -> None:
        """Lock the run, push it and start its job. If this is killed, the next drive finds no job and ends the loan."""
        project, remote = self._project, self._connection.remote
        with self._locked(run_id):
            tree, context = self._tree(run_id), self._context(run_id)
            work = capture(tree.project.work_dir)
            job = f"{self._connection.prefix}-run-{run_id[:8]}-{token_hex(4)}"
            loan = Loan(job, self._connection.server.address, remote.name, _digest(context), work)
            Loans(tree.project).lend(run_id, msgspec.to_builtins(loan))
            try:
                target = self._git.run("rev-parse", "HEAD")
                commit = remote.wrap(Parcel(work, self._loans.files(run_id), context), [target])
                remote.push(loan.job, commit, after=None)
            except KataError:
                self._loans.end(run_id)
                raise
            title = project.runs.get(run_id).title
            self._connection.server.start(loan.job, title, run=run_id, commit=commit, target=target, settings=settings)

    def take_in(self, run_id: str, job: str, commit: str) -> Parcel | None:
        """Store the parcel in a commit, and return it. Return None if the loan has ended, or the commit is not new."""
        with self._locked(run_id):
            loan = self.loan(run_id)
            if loan is None or loan.job != job or loan.seen == commit or loan.ending:
                return None
            if not self._git.succeeds("cat-file", "-e", commit):
                self._connection.remote.fetch(job)
            parcel = self._connection.remote.read(commit)
            if parcel.attempt == 0:
                return None
            try:
                self._store(run_id, loan, commit, parcel)
            except KataError as error:
                if error.code == "refused-work":
                    self._store_what_is_acceptable(run_id, loan, commit, parcel)
                raise
            return parcel

    def _store(self, run_id: str, loan: Loan, commit: str, parcel: Parcel) -> None:
        """Check out the code and then store the records, so that no record claims work that is not here."""
        self._check_out(run_id, loan.work, parcel.work)
        try:
            self._loans.take_in(run_id, parcel.files)
        except KataError:
            self._check_out(run_id, parcel.work, loan.work)
            raise
        loan = replace(loan, work=parcel.work, seen=commit, ending=parcel.ending)
        self._loans.replace_note(run_id, msgspec.to_builtins(loan))

    def _store_what_is_acceptable(self, run_id: str, loan: Loan, commit: str, refused: Parcel) -> None:
        """Store the newest acceptable parcel before a refused one, and all the usage that the refused one records."""
        for earlier in self._git.run(
            "rev-list", "--first-parent", f"--max-count={_MOST_EARLIER_PARCELS}", commit
        ).split()[1:]:
            with suppress(KataError):
                if earlier == loan.seen or (parcel := self._connection.remote.read(earlier)).attempt == 0:
                    break
                self._store(run_id, loan, earlier, parcel)
                break
        with suppress(KataError):
            self._loans.take_in(run_id, {"usage.jsonl": refused.files.get("usage.jsonl", b"")})

    def end(self, run_id: str, loan: Loan) -> None:
        """End the loan and cancel its job. Later parcels are ignored, even if the worker can't be told."""
        with self._locked(run_id):
            present = self.loan(run_id)
            if present and present.job == loan.job:
                self._loans.end(run_id)
        with suppress(KataError):
            self._connection.remote.delete(loan.job)
        if not (present and present.ending):
            try:
                self._connection.server.cancel(loan.job)
            except KataError as error:
                warn(f"An agent may work on run {run_id[:8]} until its step ends. {error.message}")

    def has_context_changed(self, run_id: str, loan: Loan) -> bool:
        """Return whether the method or the budget differs from what went out with the run."""
        return _digest(self._context(run_id)) != loan.terms

    def _context(self, run_id: str) -> dict[str, bytes]:
        return method_context(self._project) | bet_context(self._project, self._project.runs.get(run_id))

    def _tree(self, run_id: str) -> Tree:
        tree = self._repository.tree_for(run_id, wanted=True)
        if tree.branch is None:
            hint = "Drive it without --fleet."
            raise KataError(f"The run was begun in {tree.project.work_dir}, so it can't be sent out.", hint)
        tree.require_intact()
        return tree

    def _check_out(self, run_id: str, last: WorktreeState, new: WorktreeState) -> None:
        state = self._project.runs.state(run_id)
        folder = state.tree or self._project.kata_dir.parent
        if Git(folder).branch() != state.run.branch:
            folder = self._tree(run_id).project.work_dir
        present = capture(folder)
        if present not in (last, new):
            self._keep(present, folder)
        restore(folder, present, new)
        self._git.run(*NO_HOOKS, "update-ref", f"refs/kata/{run_id}", new.tip)

    def _keep(self, work: WorktreeState, folder: Path) -> None:
        """Store a person's edits in a ref, before the worker's files replace them."""
        tree, message = work.tree or f"{work.tip}^{{tree}}", "Edits made while a worker held the run"
        commit = self._git.run(*identity_options(self._git), "commit-tree", "-p", work.tip, "-m", message, tree)
        self._git.run(*NO_HOOKS, "update-ref", f"refs/kata/kept/{commit[:8]}", commit)
        warn(f"{folder} was edited while a worker held its run. The edits are now in refs/kata/kept/{commit[:8]}.")

    @contextmanager
    def _locked(self, run_id: str) -> Iterator[None]:
        """Hold the lock that keeps the coordinator and `kata fleet cancel` from changing a loan at once."""
        with FileLock(self._project.private_folder("locks") / f"{run_id}.fleet"):
            yield


def _digest(context: dict[str, bytes]) -> str:
    return sha256(msgspec.msgpack.encode(sorted(context.items()))).hexdigest()
