"""On a worker, drive a lent run with the ordinary driver, and send it back after each step."""

import json
import os
import time
from dataclasses import replace
from pathlib import Path

import msgspec

from kata import AttemptEnded, Event, GateChecked, KataError, Project
from kata_plugins.drive.api import DriveOptions, RunDriver, Stop, as_stop, runs_to_confine
from kata_plugins.fleet.job import Job
from kata_plugins.fleet.loans import Loans
from kata_plugins.fleet.parcels import Ending, JobRevoked, Parcel, WorktreeState
from kata_plugins.fleet.slots import Slot
from kata_plugins.fleet.worktree_state import capture, restore
from kata_plugins.git.api import NO_HOOKS, Git, Tree, Worktrees
from kata_plugins.sandbox.api import confine, sandbox_of
from kata_plugins.trials.api import write_files

_SECONDS_TO_KEEP_PUSHING = 600
_REMOTE_ERRORS = ("remote", "push-refused")
_LONGEST_MESSAGE = 20_000


class WorkerRun:
    """One attempt at a run's job."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._remote = job.remote
        self._run_id: str = job.order["run"]
        #: The job's newest commit, and what it holds.
        self._tip = ""
        self._parcel = Parcel(WorktreeState(""))
        #: How many lines the event log had when the run came, and how many events when it was last sent.
        self._lines_received = self._events_sent = 0

    def make(self) -> None:
        """Drive the run. Raise `JobRevoked`, or a `KataError` if the remote fails. Other errors become the ending."""
        opening = self._take_over(self._job.order["commit"])
        if opening is None:
            return
        try:
            project = self._job.slot.open(opening.context, self._job.order["target"])
            self._drive(project, self._job.slot, self._job.drive_options(project))
        except KataError as error:
            if error.code in _REMOTE_ERRORS or self._job.cancel.is_set():
                raise
            if self._parcel.ending is None:
                self._push(Parcel(self._parcel.work, self._parcel.files, ending=self._ending(as_stop(error))))

    def _take_over(self, first: str) -> Parcel | None:
        """Claim the job and return its first parcel, or None if an earlier attempt has finished it."""
        tip = first if self._job.attempt == 1 else self._remote.tips().get(self._job.id)
        if tip is None:
            raise JobRevoked
        self._remote.fetch(self._job.id)
        self._tip, self._parcel = tip, self._remote.read(tip)
        if self._parcel.ending:
            return None
        if self._parcel.attempt >= self._job.attempt:
            raise JobRevoked
        opening = self._parcel if tip == first else self._remote.read(first)
        if self._job.attempt > 1:
            try:
                self._push(Parcel(self._parcel.work, self._parcel.files))  # From now on an earlier worker's push fails.
            except JobRevoked:
                return self._take_over(first)  # The earlier worker pushed once more meanwhile.
        return opening

    def _drive(self, project: Project, slot: Slot, options: DriveOptions) -> None:
        work, clone = self._parcel.work, slot.own.work_dir
        branch = f"kata-fleet/{slot.folder.name}"
        self._unpack(project)
        try:
            if runs_to_confine(project, [self._run_id], options):
                confine(project, self._run_id)
            sandbox = sandbox_of(project, self._run_id)
            with Worktrees(project.in_tree(clone)).temporary(slot.folder.name, work.tip, sandbox) as folder:
                Git(folder).run(*NO_HOOKS, "checkout", "--quiet", "--ignore-other-worktrees", "-B", branch)
                if work != WorktreeState(work.tip):
                    restore(folder, capture(folder), work)
                self._place(project, os.path.relpath(folder, slot.folder), branch)
                here = project.in_tree(folder).acting_as("driver")
                self._drive_in(Tree(here, branch, clone, sandbox_of(here, self._run_id)), options)
        finally:
            deletions = f"delete refs/heads/{branch}\ndelete refs/kata/{self._run_id}\n"
            Git(clone).run(*NO_HOOKS, "update-ref", "--stdin", stdin=deletions, ok=(0, 128))

    def _drive_in(self, tree: Tree, options: DriveOptions) -> None:
        def send_progress() -> None:
            events = list(tree.project.runs.events(self._run_id))
            if any(map(_is_worth_sending, events[self._events_sent :])):
                self._send(tree, None)
                self._events_sent = len(events)

        self._events_sent = len(list(tree.project.runs.events(self._run_id)))
        try:
            RunDriver(tree, self._run_id, replace(options, before_work=send_progress)).drive()
            stop = Stop("completed", "")
        except BaseException as error:
            if isinstance(error, JobRevoked) or getattr(error, "code", None) in _REMOTE_ERRORS:
                raise
            stop = as_stop(error)
        options.tell(self._run_id, "interrupted" if options.cancel.is_set() else stop.status)
        is_at_a_gate = bool(stop.for_human and tree.project.gates.pending(run=self._run_id))
        self._send(tree, None if options.cancel.is_set() else self._ending(stop, is_at_a_gate))

    def _ending(self, stop: Stop, is_at_a_gate: bool = False) -> Ending:
        text = f"On {self._job.worker}: {stop}" if stop.status == "error" else str(stop)
        return Ending(stop.status, text[:_LONGEST_MESSAGE].encode(errors="replace").decode(), is_at_a_gate)

    def _unpack(self, project: Project) -> None:
        files = self._parcel.files
        drafts = {name.removeprefix("drafts/"): files[name] for name in files if name.startswith("drafts/")}
        write_files(project.private_folder("scratch") / self._run_id, drafts)
        records = {name: content for name, content in files.items() if not name.startswith("drafts/")}
        write_files(project.kata_dir / "runs" / self._run_id, records)

    def _place(self, project: Project, work_dir: str, branch: str) -> None:
        """Write this machine's worktree into its copy of the record. An ordinary move would reset the run's base."""
        with project.acting_as("driver").runs.edit(self._run_id) as editor:
            place = {"workDir": Path(work_dir).as_posix(), "branch": branch, "baseCommit": editor.run.base_commit}
            editor.emit("run-placed", **place)
        self._lines_received = len(editor.folder.event_log.read_bytes().splitlines())

    def _send(self, tree: Tree, ending: Ending | None) -> None:
        files = Loans(tree.project).files(self._run_id)
        lines = files["events.jsonl"].splitlines()
        named = b'{"worker":%b,' % json.dumps(self._job.worker).encode()
        lines[self._lines_received :] = [named + line[1:] for line in lines[self._lines_received :] if line]
        files["events.jsonl"] = b"\n".join([*lines, b""])
        self._push(Parcel(capture(tree.project.work_dir), files, ending=ending))

    def _push(self, parcel: Parcel) -> None:
        """Push a parcel. The step has been paid for, so this keeps trying for a while if the remote is down."""
        parcel = msgspec.structs.replace(parcel, worker=self._job.worker, attempt=self._job.attempt)
        commit, deadline = self._remote.wrap(parcel, [self._tip]), time.monotonic() + _SECONDS_TO_KEEP_PUSHING
        while True:
            try:
                self._remote.push(self._job.id, commit, after=self._tip)
                break
            except KataError as error:
                self._job.say(f"[{self._run_id[:8]}] {error.message}")
                if error.code == "push-refused" or time.monotonic() > deadline or self._job.cancel.wait(5):
                    raise
        self._tip, self._parcel = commit, parcel


def _is_worth_sending(event: Event) -> bool:
    """Return whether the event ends a step or a failed attempt."""
    has_failed = (isinstance(event, AttemptEnded) and not event.ok) or (
        isinstance(event, GateChecked) and not event.passed
    )
    return has_failed or event.type == "step-completed"
