"""Limit the rounds that the driver gives a run before a person must look."""

from kata import GateEvent, PendingGate, Project
from kata_plugins.drive.results import Stop

_GATE_TYPE = "rounds"


def rounds_unattended(project: Project, run_id: str) -> int:
    """Count the rounds since the run began, or since a person last sent it back or let it go on."""
    count = 1
    for event in project.runs.events(run_id):
        if event.type == "run-reworked":
            count = 1 if event.actor == "human" else count + 1
        elif isinstance(event, GateEvent) and (event.type, event.gate.gate_type) == ("gate-approved", _GATE_TYPE):
            count = 0
    return count


def stop_for_a_person(project: Project, run_id: str, why: str) -> Stop:
    """Make the run wait for an approval, so that `status` shows it and later drives stop too."""
    number = project.runs.get(run_id).round
    reason = f"Round {number} is as far as kata goes by itself. {why} Approve to let it go on with more rounds"
    hold = PendingGate(
        gate_id=f"rounds-{number}", gate_type=_GATE_TYPE, required_by="stage", reason=reason, scope="work"
    )
    # `gates.hold` would refuse a completed run, whose pull request may be what asks for another round.
    with project.runs.edit(run_id) as editor:
        editor.hold(hold)
    gate = next(one for one in project.gates.pending(run=run_id) if one.gate_id == hold.gate_id)
    other_ways = f"To accept the work as it is, approve and then use --force. To give up: kata run fail {run_id[:8]}"
    if editor.fold.ending:
        other_ways = "To accept the work as it is, merge its pull request. To give up, close that."
    return Stop("waiting", f"{reason}.\n{other_ways}\nThe evidence: {gate.report}", [gate.command])
