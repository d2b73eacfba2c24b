"""Refuse to land anything but what was finished, committed and approved."""

from collections.abc import Sequence
from pathlib import Path

from kata import ApprovedGate, Blocked, CheckedCondition, Project, Run, RunState, Waiting
from kata_plugins.git.api import Git, Tree, inner_repositories_with_work, is_ancestor, prerequisite_runs, present_work
from kata_plugins.land.checkout import MainCheckout, Target, is_at
from kata_plugins.overview.api import PROOF, RunProof, RunStatus
from kata_plugins.proof.api import approval_for
from kata_plugins.sandbox.api import sandbox_of


def require_finished(status: RunStatus) -> None:
    run = status.run
    if run.status != "completed":
        raise Blocked(
            f"Run {run.id[:8]} is {run.status}, and only a completed run can land.",
            f"See `kata run status {run.id[:8]}`.",
            code="run-unfinished",
        )


def require_at(tip: str, judged: str | None) -> None:
    """Raise if the run's branch has moved from the commit that a person or the checks have judged."""
    if judged and tip != judged:
        message = f"The run's branch has moved from {judged[:8]} to {tip[:8]}, so nothing was merged or pushed."
        raise Blocked(message, "Look at its change, and land it again.", code="branch-moved")


def require_committed(status: RunStatus, branch: str) -> None:
    """Raise if the run's tree has uncommitted work. Leftovers don't count, and are named."""
    if status.work_dir is None:
        return
    git = Git(Path(status.work_dir))
    if git.ask("branch", "--show-current") not in (branch, ""):
        return  # The tree is gone, or is used for other work now.
    with present_work(Path(status.work_dir)) as work:
        work.name_leftovers()
        files = list(work.changed_since("HEAD"))
    files += inner_repositories_with_work(Path(status.work_dir), status.run.base_commit or "HEAD")
    if files:
        raise Blocked(
            f"The run's tree, {status.work_dir}, has uncommitted work in {', '.join(dict.fromkeys(files))}.",
            "Commit it there, and push it if it is in a submodule; or discard it. Then land again.",
            code="uncommitted",
            files=files,
        )


def commit_checked_work(project: Project, status: RunStatus, branch: str) -> None:
    """Commit work that was done by hand, if the run completed with it. Raise for any other uncommitted work."""
    try:
        require_committed(status, branch)
    except Blocked:
        folder, run = Path(status.work_dir or ""), status.run
        endings = [event for event in project.runs.folder(run.id).events() if event.type == "run-completed"]
        if not endings or endings[-1].tree != Git(folder).tree_id():
            raise
        Tree(project.in_tree(folder), branch, sandbox=sandbox_of(project, run.id)).commit(run)
        require_committed(status, branch)


def require_base_landed(project: Project, main: MainCheckout, target: Target, run: Run, tip: str) -> None:
    """Raise unless the target has the work that the run's branch began on, which a merge would bring along."""
    base, has_base_landed = run.base_commit, False
    for earlier in prerequisite_runs(project, run.id):
        landing = target.landing_of(earlier) if project.runs.landings([earlier]) else None
        if landing and landing.state in ("unlanded", "conflict", "reverted"):
            message = f"The run builds on '{earlier.title}'. {landing}"
            raise Blocked(message, f"First: kata land {earlier.id[:8]}", code="prerequisite")
        # If a prerequisite was reworked and squashed, no commit in the target matches this run's base.
        if base and landing and landing.tip and landing.state == "landed":
            has_base_landed |= is_ancestor(main.git, base, landing.tip)
    # A branch that was rebased off its base no longer brings that along.
    if base and not has_base_landed and is_ancestor(main.git, base, tip) and not main.git.holds(base, target.ref):
        raise Blocked(
            f"The run began on commit {base[:8]}, whose work {target.name} lacks.",
            f"Switch to the branch that it began from. Or, in its worktree: git rebase --onto {target.name} {base[:8]}",
            code="prerequisite",
        )


def require_as_approved(project: Project, main: MainCheckout, state: RunState, tip: str) -> None:
    """Raise if the branch's files are not those that a person last approved."""
    sign_offs = _sign_offs(state)
    if not sign_offs:
        return
    stage, approval = max(sign_offs, key=lambda found: found[1].approved_at)
    run = state.id[:8]
    if _files_id(project, main, state, tip) != approval.tree:
        raise Blocked(
            f"The code of run {run} has changed since it was approved.",
            f"Undo the change, or have it approved again: kata run rework {run} --to {stage} --reason TEXT",
            code="changed-since-approval",
        )


def require_merge_accepted(project: Project, main: MainCheckout, run_id: str, tip: str, proof: RunProof | None) -> None:
    """Raise if the merge's proof needs an approval that the branch's files lack, as after a commit by hand."""
    if proof and proof.needs_a_person:
        state = project.runs.state(run_id)
        approval = approval_for(state, proof, _files_id(project, main, state, tip) or tip)
        verdict = CheckedCondition(type=PROOF, status="met", detail=str(proof), approval=approval)
        require_no_hold(project, run_id, [verdict])


def require_no_person_needed(run_id: str, proof: RunProof | None) -> None:
    """Raise if the proof is one that the driver may not land."""
    if proof and proof.needs_a_person:
        hint = f"Read `kata run report {run_id[:8]}`."
        raise Blocked(f"Only a person can land it. {proof}", hint, code="human-required")


def require_no_hold(project: Project, run_id: str, more: Sequence[CheckedCondition] = ()) -> None:
    """Raise if a check of the run, or one of `more`, asks for an approval before it lands, and has not got it."""
    if gates := project.gates.before_landing(run_id, more):
        raise Waiting(
            f"Run {run_id[:8]} needs an approval before it lands. {' '.join(gate.reason or '' for gate in gates)}",
            f"Read `{gates[0].report}`. Then reject it, or land again after: {gates[0].command}",
            code="gate-pending",
            gates=gates,
            forHuman=[gate.command for gate in gates],
        )


def build_stage(state: RunState) -> str:
    """Return the stage that work is sent back to: the first of the build kind, or else the first of all."""
    return (_builds(state) or state.run.stage_sequence)[0]


def _builds(state: RunState) -> list[str]:
    return [name for name, stage in state.stages.items() if state.kind(name) == "build" and stage.status != "skipped"]


def _sign_offs(state: RunState) -> list[tuple[str, ApprovedGate]]:
    """Return the approvals of the built code, each with its stage."""
    sequence = state.run.stage_sequence
    build = (_builds(state) or sequence)[-1]
    steps = [ref for ref in state.steps() if ref.stage == build]
    exits = [ref.approval_id("exit") for ref in steps]
    starts = [ref.step.started_at for ref in steps if ref.step.started_at]
    ends = [ref.step.completed_at for ref in steps if ref.step.completed_at]
    built = [ref.step.exit_check.tree for ref in steps if ref.step.exit_check]

    def is_of_built_code(gate: ApprovedGate) -> bool:
        # Whoever lets a build step begin or go on expects the code to change.
        is_finished = gate.gate_id in exits or gate.tree in built or all(end <= gate.approved_at for end in ends)
        return is_finished and all(start <= gate.approved_at for start in starts)

    return [
        (stage, gate)
        for stage in sequence[sequence.index(build) :]
        for gate in state.stages[stage].approved_gates
        if gate.gate_type == "human-approved" and gate.tree and is_of_built_code(gate)
    ]


def _files_id(project: Project, main: MainCheckout, state: RunState, tip: str) -> str | None:
    """Return the tree id of `tip` as an approval stores it. The run's own tree is preferred, as it is there."""
    if state.tree and is_at(state.tree, tip):
        return Git(state.tree).tree_id()
    with main.worktrees.temporary(f"landing-{state.id[:8]}", tip, sandbox_of(project, state.id)) as folder:
        return Git(folder).tree_id()
