"""Refuse to land anything but what was finished, committed and approved."""

from pathlib import Path

from kata import ApprovedGate, Blocked, Project, RunStatus, StageState
from kata_plugins.git.api import Git, inner_repositories_with_work, is_secret_file, prerequisite_runs
from kata_plugins.land.checkout import MainCheckout, is_at
from kata_plugins.sandbox.api import Sandbox


def require_finished(status: RunStatus) -> None:
    run = status.run
    if run.status != "completed":
        raise Blocked(
            f"Run {run.id[:8]} is {run.status}, and only a completed run can land.",
            f"See `kata run status {run.id[:8]}`.",
            code="run-unfinished",
        )


def require_committed(status: RunStatus, branch: str) -> None:
    """Raise if the run's tree has uncommitted work. New files of secrets don't count, since kata never commits them."""
    if status.work_dir is None:
        return
    git = Git(Path(status.work_dir))
    if git.ask("branch", "--show-current") not in (branch, ""):
        return  # The tree is gone, or is used for other work now.
    changes = git.changed_files("HEAD") or {}
    files = [path for path, how in changes.items() if how != "A" or not is_secret_file(path)]
    files += inner_repositories_with_work(Path(status.work_dir), status.run.base_commit or "HEAD")
    if files:
        raise Blocked(
            f"The run's tree, {status.work_dir}, has uncommitted work in {', '.join(dict.fromkeys(files))}.",
            "Commit it there, and push it if it is in a submodule; or discard it. Then land again.",
            code="uncommitted",
            files=files,
        )


def require_base_landed(project: Project, main: MainCheckout, status: RunStatus) -> None:
    """Raise unless the target has the work that the run's branch began on, which a merge would bring along."""
    base, has_base_landed = status.run.base_commit, False
    for earlier in prerequisite_runs(project, status.run.id):
        landing = project.runs.status(earlier.id).landing
        if landing and landing.state in ("unlanded", "conflict"):
            message = f"The run builds on '{earlier.title}'. {landing}"
            raise Blocked(message, f"First: kata run land {earlier.id[:8]}", code="prerequisite")
        # If a prerequisite was reworked and squashed, no commit in the target matches this run's base.
        if base and landing and landing.tip and landing.state == "landed":
            has_base_landed |= main.git.succeeds("merge-base", "--is-ancestor", base, landing.tip)
    if base and not has_base_landed and not main.git.holds(base):
        raise Blocked(
            f"The run began on commit {base[:8]}, whose work the branch in {main.folder} lacks.",
            "Switch to the branch that it began from, or merge it yourself.",
            code="prerequisite",
        )


def require_as_approved(project: Project, main: MainCheckout, status: RunStatus, tip: str) -> None:
    stages = _from_last_build(project, status)
    sign_offs = [(stage.category, gate) for stage in stages for gate in stage.approved_gates]
    sign_offs = [(stage, gate) for stage, gate in sign_offs if _is_sign_off(gate, status, stages[0])]
    if not sign_offs:
        return
    stage, approval = max(sign_offs, key=lambda found: found[1].approved_at)
    run = status.run.id[:8]
    if _files_id(main, status, tip, project.sandbox(status.run.id)) != approval.tree:
        raise Blocked(
            f"The code of run {run} has changed since gate {approval.gate_id} was approved.",
            f"Undo the change, or have it approved again: kata run rework {run} --to {stage} --reason TEXT",
            code="changed-since-approval",
        )


def require_flags_approved(project: Project, run_id: str) -> None:
    if gates := project.gates.before_landing(run_id):
        raise Blocked(
            f"Run {run_id[:8]} needs an approval before it lands. {' '.join(gate.reason or '' for gate in gates)}",
            f"Read `{gates[0].report}`. Then reject it, or land again after: {gates[0].command}",
            code="gate-pending",
            gates=gates,
            forHuman=[gate.command for gate in gates],
        )


def build_stage(project: Project, status: RunStatus) -> str:
    """Return the stage that work is sent back to: the first of the build kind, or else the first of all."""
    stages = _stages(project, status)
    return next(filter(_builds, stages), stages[0]).category


def _stages(project: Project, status: RunStatus) -> list[StageState]:
    folder = project.runs.folder(status.run.id)
    return [folder.stage(name) for name in status.run.stage_sequence]


def _builds(stage: StageState) -> bool:
    return (stage.kind or stage.category) == "build" and stage.status != "skipped"


def _from_last_build(project: Project, status: RunStatus) -> list[StageState]:
    stages = _stages(project, status)
    builds = [index for index, stage in enumerate(stages) if _builds(stage)]
    return stages[builds[-1] if builds else -1 :]


def _is_sign_off(gate: ApprovedGate, status: RunStatus, build: StageState) -> bool:
    """Return whether a person approved the built code. An approval to begin a build step does not count."""
    if gate.gate_type != "human-approved" or gate.tree is None:
        return False
    if gate.gate_id.endswith(".entry") and gate in build.approved_gates:
        return False
    flavors = next(stage.flavors for stage in status.stages if stage.category == build.category)
    starts = [step.started_at for flavor in flavors for step in flavor.steps if step.started_at]
    return all(start <= gate.approved_at for start in starts)


def _files_id(main: MainCheckout, status: RunStatus, tip: str, sandbox: Sandbox | None) -> str | None:
    """Return the tree id of `tip` as an approval stores it. The run's own tree is preferred, for its `.env*` files."""
    if status.work_dir and is_at(Path(status.work_dir), tip):
        return Git(Path(status.work_dir)).tree_id()
    with main.worktrees.temporary(f"landing-{status.run.id[:8]}", tip, sandbox) as folder:
        return Git(folder).tree_id()
