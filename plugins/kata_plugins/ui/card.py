"""A run's card: what the run asks of a person, and the evidence to judge it by."""

from contextlib import suppress
from dataclasses import dataclass

from kata import Event, KataError, Landing, Project, Run, RunFolder
from kata_plugins.land.api import landing_failure, wants_request, worker_summaries
from kata_plugins.overview.api import RunProof, RunPull, RunStatus, Standing, standing_of
from kata_plugins.report.api import Check, is_worth_listing, read_checks, read_code, worst_verdict
from kata_plugins.ui.asked import Asked, read_asked
from kata_plugins.ui.stamps import stamp


@dataclass(frozen=True)
class Card:
    run: Run
    standing: Standing
    #: The gates that wait. An approval that only the landing needs is left out, since the landing's button gives it.
    asked: list[Asked]
    landing: Landing | None
    can_land: bool
    lands_by_request: bool
    #: The conflict or the failed check that the worker has to mend before the work can land.
    failure: str | None
    pull_request: RunPull | None
    #: What the worker wrote of its change, followed by what it wrote of the last rework.
    summaries: list[str]
    proof: RunProof | None
    verdict: str | None
    checks: list[Check]
    flags: list[str]
    #: The event by which a person last sent the work back.
    sent_back: Event | None
    #: The stages that it can be sent back to, and the likeliest of them.
    stages: list[str]
    build_stage: str
    stamp: str


def read_card(project: Project, run_id: str) -> Card:
    # These come first, so that a change in between makes the stamp stale. A drive's end changes nothing of a run.
    events = [event for event in project.runs.events(run_id) if event.type != "drive-ended"]
    artifacts = _artifact_versions(project.runs.folder(run_id))
    status = project.runs.status(run_id)
    run, landing, code = status.run, status.landing, read_code(project, status)
    standing, checks = standing_of(project, run.id), read_checks(status, events, code)
    gates = project.gates.pending(run=run.id)
    before_landing = [gate for gate in gates if gate.scope == "landing" and standing.can_land]
    asked = [read_asked(project, gate) for gate in gates if gate not in before_landing]
    reached = [stage.category for stage in status.stages if stage.status != "pending"] or run.stage_sequence[:1]
    flags = [*_flags(project, status, checks), *(gate.reason or gate.gate_id for gate in before_landing)]
    reworks = [event for event in events if event.type == "run-reworked" and event.actor == "human"]
    shown = [code.tree, landing and (landing.tip, landing.target), flags, artifacts, [one.version for one in asked]]
    return Card(
        run=run,
        standing=standing,
        asked=asked,
        landing=landing,
        can_land=standing.can_land,
        lands_by_request=wants_request(project.config, None, run),
        failure=landing_failure(status, standing),
        pull_request=status.pull_request,
        summaries=list(dict.fromkeys(filter(None, worker_summaries(project, run)))) if standing.can_land else [],
        proof=status.proof,
        verdict=worst_verdict([check.verdict for check in checks]),
        checks=[check for check in checks if is_worth_listing(check)],
        flags=[flag for flag in dict.fromkeys(flags) if flag != str(status.proof)],
        sent_back=reworks[-1] if reworks else None,
        stages=reached,
        build_stage=next((stage for stage in reached if project.config.stage_kind(stage) == "build"), reached[-1]),
        stamp=stamp(len(events), run, *shown),
    )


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
