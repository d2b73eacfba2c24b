"""`kata fleet`."""

import os
from typing import TYPE_CHECKING, Any

import click

from kata import Invocation, KataError, Project, warn
from kata_plugins.commands.api import require_a_person, require_extra
from kata_plugins.drive.api import address_option, program_options, remote_option
from kata_plugins.execution.api import execution_of
from kata_plugins.fleet.loans import Loans
from kata_plugins.sandbox.api import Sandbox

if TYPE_CHECKING:
    from kata_plugins.fleet.connection import Connection


@click.group()
def fleet() -> None:
    """Spread runs over many machines: start a worker, or see and cancel the work that was sent."""
    require_extra("fleet", "temporalio")


@fleet.command()
@address_option
@remote_option
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Runs at once. Default: 1.")
@click.option("--setup", metavar="CMD", help="Run in each new worktree. Default: `execution.setup`.")
@program_options
@click.pass_obj
def worker(
    kata: Invocation, /, address: str | None, remote: str, jobs: int, setup: str | None, sandbox: bool, **flags: Any
) -> None:
    """In a clone, drive the runs that a coordinator hands out, until Ctrl-C."""
    from kata_plugins.drive.api import choose_workers
    from kata_plugins.fleet.parcels import Remote
    from kata_plugins.fleet.server import Server
    from kata_plugins.fleet.worker import FleetWorker

    require_a_person("start a worker")
    os.environ.pop("KATA_DIR", None)  # If it stayed set, every job's records would go to one project.
    own = Project.around(kata.cwd)
    choose_workers(own, flags["executor"], flags["command"], flags["model"])
    if sandbox or execution_of(own.config).sandbox:
        Sandbox.require()
    server, git_remote = Server(address, own.work_dir), Remote(own.work_dir, remote)
    git_remote.tips()
    settings = {name: value for name, value in (("setup", setup), ("sandbox", sandbox)) if value}
    FleetWorker(own, git_remote, jobs, flags, settings, kata.note).serve(server)
    kata.reply({}, "The worker has stopped.")


@fleet.command()
@address_option
@click.pass_obj
def status(kata: Invocation, address: str | None) -> None:
    """Show the workers, and who holds what."""
    from kata_plugins.fleet.server import Server

    project = Project.around(kata.cwd)
    notes = {run_id: note for run_id in Loans(project).all() if (note := Loans(project).note(run_id))}
    lent = {note["job"]: run_id for run_id, note in notes.items()}
    server = Server(address or next((note["address"] for note in notes.values()), None), project.work_dir)
    jobs = []
    for job in dict.fromkeys([*lent, *server.jobs()]):
        state = server.state(job)
        if job in lent or state.status in ("queued", "held"):
            found = {"title": state.title, "status": state.status, "worker": state.worker}
            jobs.append({"id": job, "runId": lent.get(job), **found})
    workers = server.workers()

    def show() -> None:
        kata.say(f"Workers seen in the last minute or so: {', '.join(workers) or 'none'}.")
        rows = [[(job["runId"] or "")[:8], job["status"], job["worker"], job["title"]] for job in jobs]
        kata.table(["Run", "Status", "Worker", "Title"], rows, empty="No run or replay is with the fleet.")
        if any(job["status"] in ("ended", "unknown") for job in jobs):
            kata.say("To bring back what has ended, repeat `kata cycle drive CYCLE --fleet`.")

    kata.reply({"workers": workers, "jobs": jobs}, show)


@fleet.command()
@click.argument("run", required=False)
@address_option
@remote_option
@click.pass_obj
def cancel(kata: Invocation, run: str | None, address: str | None, remote: str) -> None:
    """Take a run back with its finished steps. Without RUN: all of this project's runs and replays."""
    from kata_plugins.fleet.connection import Connection

    require_a_person("cancel work")
    project, connection = kata.project, Connection(kata.project, address, remote, kata.note)
    if run is None:
        connection.cancel_drives()
    run_ids = [project.runs.get(run).id] if run else Loans(project).all()
    cancelled = [run_id for run_id in run_ids if _take_back(kata, run_id, address)]
    replays = [] if run else _cancel_replays(connection)
    text = f"Cancelled {len(cancelled)} run(s) and {len(replays)} replay(s)."
    kata.reply({"runIds": cancelled, "replayCount": len(replays)}, text)


def _take_back(kata: Invocation, run_id: str, address: str | None) -> bool:
    """End a run's loan. This works even without the server and the remote, so that no run stays locked."""
    from kata_plugins.fleet.connection import Connection
    from kata_plugins.fleet.remote_run import RemoteRuns

    note = Loans(kata.project).note(run_id)
    if note is None:
        return False
    connection = Connection(kata.project, address or note["address"], note["remote"], kata.note)
    remote_runs = RemoteRuns(kata.project, connection)
    loan = remote_runs.loan(run_id)
    if loan is None:
        return False
    try:
        if tip := connection.remote.tips().get(loan.job):
            remote_runs.take_in(run_id, loan.job, tip)
    except KataError as error:
        warn(f"Run {run_id[:8]} is back, without any step that had not come yet. {error.message}")
    remote_runs.end(run_id, loan)
    return True


def _cancel_replays(connection: "Connection") -> list[str]:
    try:
        jobs = [job for job in connection.server.jobs() if job.startswith(f"{connection.prefix}-replay-")]
        for job in jobs:
            connection.server.cancel(job)
            connection.remote.delete(job)
    except KataError as error:
        warn(f"Replays, if any are out, were not cancelled. {error.message}")
        return []
    return jobs
