"""What a run asks of a person, and the evidence to judge it by."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from kata import Event, GateEvent, KataError, Landing, Project, Run, RunFolder, WaitingGate
from kata_plugins.drive.api import read_newest_log
from kata_plugins.overview.api import RunProof, RunPull, RunStatus
from kata_plugins.report.api import Check, is_worth_listing, read_checks, read_code, worst_verdict
from kata_plugins.ui.stamps import stamp


@dataclass(frozen=True)
class Standing:
    run: Run
    gates: list[WaitingGate]
    #: Why the driver gave up, if nothing has happened since.
    stopped: str | None
    landing: Landing | None
    can_land: bool
    pull_request: RunPull | None
    proof: RunProof | None
    verdict: str | None
    checks: list[Check]
    flags: list[str]
    #: The stages that it can be sent back to, and the likeliest of them.
    stages: list[str]
    build_stage: str
    since: datetime
    stamp: str


def read_standing(project: Project, run_id: str) -> Standing:
    # Before the rest, so that a change in between makes the stamp stale.
    events, artifacts = own_events(project, run_id), _artifact_versions(project.runs.folder(run_id))
    status = project.runs.status(run_id)
    run, landing, code = status.run, status.landing, read_code(project, status)
    checks, gates = read_checks(status, events, code), project.gates.pending(run=run.id)
    reached = [stage.category for stage in status.stages if stage.status != "pending"] or run.stage_sequence[:1]
    flags = _flags(project, status, checks)
    return Standing(
        run=run,
        gates=gates,
        stopped=why_stopped(project, events),
        landing=landing,
        can_land=status.waits_to_land,
        pull_request=status.pull_request,
        proof=status.proof,
        verdict=worst_verdict([check.verdict for check in checks]),
        checks=[check for check in checks if is_worth_listing(check)],
        flags=flags,
        stages=reached,
        build_stage=next((stage for stage in reached if project.config.stage_kind(stage) == "build"), reached[-1]),
        since=waits_since(run, gates, events),
        stamp=stamp(len(events), run, code.tree, landing and (landing.tip, landing.target), flags, artifacts),
    )


def own_events(project: Project, run_id: str) -> list[Event]:
    """The end of a drive is stored with one of its runs, and changes nothing of that run."""
    return [event for event in project.runs.events(run_id) if event.type != "drive-ended"]


def why_stopped(project: Project, events: Sequence[Event]) -> str | None:
    if not events or events[-1].type != "run-blocked":
        return None
    # A new drive's first event comes only when its attempt ends.
    log = read_newest_log(project.runs.folder(events[-1].run_id))
    return None if log and log.written_at > events[-1].at.timestamp() + 0.1 else events[-1].reason


def waits_since(run: Run, gates: Sequence[WaitingGate], events: Sequence[Event]) -> datetime:
    raised = {one.gate.gate_id: one.at for one in events if isinstance(one, GateEvent) and one.type == "gate-raised"}
    if gates:
        return min(raised.get(gate.gate_id, run.started_at) for gate in gates)
    return events[-1].at if events else run.completed_at or run.started_at


def _artifact_versions(folder: RunFolder) -> list[object]:
    """Return when each artifact was written, since editing its copy makes no event."""
    versions: list[object] = []
    for artifact in folder.current_artifacts():
        with suppress(OSError, KataError):
            versions.append((artifact.id, folder.file(artifact.file_path).stat().st_mtime_ns))
    return versions


def _flags(project: Project, status: RunStatus, checks: list[Check]) -> list[str]:
    flags = [f"Bypass ({bypass.kind}, {bypass.stage_category}): {bypass.reason}" for bypass in status.bypasses]
    flags += status.notices
    if status.run.is_over and any(gap.severity == "high" for stage in status.stages for gap in stage.gaps):
        high = [gap for gap in project.gaps.all(run=status.run.id) if gap.severity == "high" and not gap.resolved_at]
        flags += [
            f"It has an open high {'defect' if gap.kind == 'defect' else 'gap'}: {gap.description}" for gap in high
        ]
    commands = [check for check in checks if check.command]
    if commands and commands[-1].is_present_tree is False and status.run.status != "completed":
        flags.append("The code has changed since it was last checked.")
    return flags
