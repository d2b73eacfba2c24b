"""Take a run that the driver has completed to its target: by a local merge, or through a pull request."""

from kata import Blocked, Project
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.results import Stop
from kata_plugins.drive.rounds import rounds_unattended, stop_for_a_person
from kata_plugins.land.api import Requests, land


def land_locally(project: Project, run_id: str, target: str, options: DriveOptions) -> Stop | None:
    """Land the run. Return None if it was sent back, and must be driven again."""
    try:
        landed = land(project, run_id, target=target, rework=True, is_unattended=True)
    except Blocked as refusal:
        if not refusal.details.get("reworked"):
            raise _not_landed(project, run_id, refusal) from None
        options.tell(run_id, f"sent back. {refusal.message.splitlines()[0]}")
        return None
    options.tell(run_id, landed.message.splitlines()[0])
    return Stop("completed", str(landed.worktree or ""))


def follow_request(project: Project, run_id: str, requests: Requests, options: DriveOptions) -> Stop | None:
    """Open the run's request, or follow it. Return None if the run was sent back, and must be driven again."""
    has_rounds = rounds_unattended(project, run_id) < options.rounds
    try:
        landed = requests.land(project, run_id, rework=has_rounds)
    except Blocked as refusal:
        if refusal.code != "feedback":
            raise _not_landed(project, run_id, refusal) from None
        if not has_rounds:
            raise stop_for_a_person(project, run_id, refusal.message.splitlines()[0]) from None
        options.tell(run_id, f"sent back. {refusal.message.splitlines()[0]}")
        return None
    return Stop("completed", "\n".join(landed.notes or ()) if landed.branch else landed.message)


def _not_landed(project: Project, run_id: str, refusal: Blocked) -> Stop:
    commands = project.runs.status(run_id).for_human
    commands += [f"kata land {run_id[:8]}"] if refusal.code == "human-required" else []
    return Stop("waiting", f"It is complete, but has not landed. {refusal}", commands)
