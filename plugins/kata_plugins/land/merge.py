"""Land one run: build the merge in a spare worktree, check it there, and only then move the target."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kata import Blocked, Condition, KataError, Model, Project
from kata_plugins.checks.api import own_code_probe, project_checks
from kata_plugins.execution.api import execution_of
from kata_plugins.git.api import (
    MERGED_TARGET,
    Git,
    identity_options,
    ignored_since_setup,
    landing_message,
    merge_work,
    own_place,
    start_of_reverted_part,
)
from kata_plugins.land import readiness
from kata_plugins.land.checkout import MainCheckout, Target
from kata_plugins.land.clean import CleanedTree, clean_run
from kata_plugins.land.sending import own_worktree, sandbox_for_git, start_merge
from kata_plugins.overview.api import (
    RunProof,
    RunPull,
    RunStatus,
    Standing,
    doing,
    proof_in,
    rework_command,
    standing_of,
)
from kata_plugins.sandbox.api import Sandbox, sandbox_of
from kata_plugins.watch.api import claim_run, require_method_unedited

#: How often the merge is built, if the target keeps moving while it is checked.
_TRIES = 3
_LONGEST_REFUSAL = 16_000


class Landed(Model):
    """The result of landing a run, or of finding that it has nothing to land."""

    __keeps_null__ = ("branch", "target", "commit")

    run_id: str
    #: Both are None for a run that was done in place.
    branch: str | None = None
    target: str | None = None
    #: The target's new commit. None if there was nothing to do.
    commit: str | None = None
    message: str
    #: What became of the run's worktree, if kata made one and it was still there.
    worktree: CleanedTree | None = None
    pull_request: RunPull | None = None
    #: What a person should know of the request, such as a stranger's comment.
    notes: list[str] | None = None

    def __str__(self) -> str:
        return self.message


def land(
    project: Project,
    run_id: str,
    *,
    target: str | None = None,
    squash: bool = False,
    rework: bool = False,
    is_unattended: bool = False,
    only_commit: str | None = None,
) -> Landed:
    """Land a run in `target`, by default the main checkout's branch, and remove its worktree.

    This waits for other landings and then claims the run, so the caller must not hold its claim.
    A landing that `is_unattended` takes no work that is unproven or has changed a test.
    With `only_commit`, it lands only if the run's branch is at that commit.
    """
    status = project.runs.status(run_id)
    run_id = status.run.id
    readiness.require_finished(status)
    if status.landing is None:
        if status.run.work_dir not in (None, "."):
            raise Blocked(f"Git shows no branch for the work in {status.work_dir}.", code="branch-missing")
        return Landed(run_id=run_id, message="The run was done in place, so there is nothing to land.")
    sandbox = sandbox_for_git(project, run_id) if status.landing.tip else None
    main = MainCheckout(project)
    into = Target(main, target or main.branch())
    how = _How(sandbox, squash=squash, rework=rework, is_unattended=is_unattended, only_commit=only_commit)
    with doing(project, run_id, "landing"), main.landing_lock(), claim_run(project, run_id):
        require_method_unedited(project)
        for _ in range(_TRIES):
            landed = _try_to_land(project, main, into, run_id, how)
            if landed:
                return landed
    raise Blocked("The target or the run kept changing during the checks.", "Land again.", code="target-moved")


def landing_failure(status: RunStatus, standing: Standing) -> str | None:
    """Return the conflict or the failed check that a worker has to mend before a completed run can land."""
    if not standing.can_land or status.landing is None:
        return None
    if standing.needs_rework:
        return standing.detail
    return str(status.landing) if status.landing.state == "conflict" and not status.run.target else None


def send_back(project: Project, run_id: str, *, reason: str, to: str | None = None) -> None:
    """Rework a run, by default from its build. If it can't land, its worker also gets the failure and the target."""
    status = project.runs.status(run_id)
    run, landing = status.run, status.landing
    failure = landing_failure(status, standing_of(project, run.id))
    if not (failure and landing and landing.tip) or run.target:
        stage = to or readiness.build_stage(project.runs.state(run.id))
        told = f"The work could not land in {run.target}. {reason}\n\n{failure}" if failure else reason
        project.runs.rework(run.id, to=stage, reason=told, by_kata=bool(failure))
        return
    main, sandbox = MainCheckout(project), sandbox_for_git(project, run.id)
    target = Target(main, main.branch())
    merge = _Merge(project, main, status, landing.branch, landing.tip, target, target.head(), sandbox)
    with claim_run(project, run.id):
        try:
            merge.merged_tree()
        except Blocked as conflict:
            failure = conflict.message  # This names the files.
        merge.send_back(f"{reason}\n\n{failure}".strip(), to=to)


def _record(project: Project, landed: Landed) -> Landed:
    """Store the landing as an event, so that it is known in a clone that lacks the branch."""
    with project.runs.edit(landed.run_id) as editor:
        if landed.commit or editor.run.landed_in is None:
            where = {"branch": landed.branch, "target": landed.target, "commit": landed.commit}
            editor.emit("run-landed", **where, reason=landed.message)
    return landed


def record_refusal(project: Project, run_id: str, problem: str, tip: str | None) -> None:
    """Store why the work at `tip` could not land. That is the run's state until it lands or its work changes."""
    with project.runs.edit(run_id) as editor:
        editor.emit("landing-refused", commit=tip, reason=project.store.masked(problem)[:_LONGEST_REFUSAL])


def _clean_up(project: Project, main: MainCheckout, landed: Landed, check_output: Collection[str] = ()) -> Landed:
    """Remove the run's worktree if nothing is lost by that, and add what became of it to the result."""
    tree = clean_run(project, main, landed.run_id, check_output)
    return landed.replace(worktree=tree, message=f"{landed.message}\n{tree}") if tree else landed


def check_tree(project: Project, run_id: str, folder: Path) -> RunProof | None:
    """Run the run's checks on what is to land, and return its proof. `folder` is the project's folder there."""
    runs, commands = project.in_tree(folder).runs, project_checks(project)
    # The preflight's test is repeated, since the run's new tests may be the first to import the main checkout's code.
    with own_code_probe(commands, folder, project.kata_dir.parent, sandbox_of(project, run_id)) as env:
        try:
            verified = runs.verify(run_id, env=env)
        except Blocked as error:
            if error.code != "verify-failed":
                raise
            raise _checks_failed(error.message.partition("\n")[2], error.details["unmet"]) from None
        # A run with no gate command, such as one without a build, must not land code unchecked.
        if any(check.command for check in verified.checks):
            return proof_in(verified.checks)
        names = {command: {"check": name} for name, command in project.config.project.checks.items()}
        conditions = [Condition.build(type="command-passes", command=one, **names.get(one, {})) for one in commands]
        result = runs.evaluate(run_id, conditions, env=env)
        if result.failures:
            raise _checks_failed("\n".join(f"  - {failure.report}" for failure in result.failures), result.failures)
        return proof_in(result.conditions)


def _checks_failed(listing: str, unmet: object) -> Blocked:
    return Blocked(f"The run's checks fail on the merge:\n{listing}", code="checks-failed", unmet=unmet)


class _How(NamedTuple):
    """The run's sandbox, and the options of `land`."""

    sandbox: Sandbox | None
    squash: bool
    rework: bool
    is_unattended: bool
    only_commit: str | None


def _try_to_land(project: Project, main: MainCheckout, target: Target, run_id: str, how: _How) -> Landed | None:
    """Make one try at landing. Return None if the target or the run changed meanwhile."""
    status = project.runs.status(run_id)
    readiness.require_finished(status)
    head, landing = target.head(), target.landing_of(status.run)
    if landing is None:
        raise KataError(f"Git can't compare {status.run.branch} with {target.name}.", "See `git fsck`.", code="git")
    result = Landed(run_id=run_id, branch=landing.branch, target=landing.target, message=str(landing))
    if landing.state == "landed":
        return _clean_up(project, main, _record(project, result))
    if landing.state == "reverted":
        hint = "To bring the work back, revert the revert, or rework the run and land it again."
        raise Blocked(str(landing), hint, code="reverted")
    if landing.tip is None:
        hint = "If a teammate did the work, they can land it. Otherwise restore the branch."
        raise Blocked(f"The run's branch, {landing.branch}, is not in this clone.", hint, code="branch-missing")
    readiness.require_at(landing.tip, how.only_commit)
    readiness.require_committed(status, landing.branch)
    if landing.state == "empty":
        return _clean_up(project, main, result)
    if landing.branch == landing.target:
        message = f"{main.folder} is on the run's own branch."
        raise Blocked(message, "Switch to the branch to land in.", code="no-target")
    readiness.require_base_landed(project, main, target, status.run, landing.tip)
    readiness.require_as_approved(project, main, project.runs.state(run_id), landing.tip)
    readiness.require_no_hold(project, run_id)
    if how.is_unattended:
        readiness.require_no_person_needed(run_id, status.proof)

    merge = _Merge(project, main, status, landing.branch, landing.tip, target, head, how.sandbox)
    try:
        commit, proof, check_output = merge.build_and_check(squash=how.squash)
    except Blocked as error:
        if error.code not in ("conflict", "checks-failed"):
            raise
        error.hint = f"\nNothing was changed. To send it back: kata land {run_id[:8]} --rework"
        if how.rework:
            merge.send_back(error.message)
            error.label = "sent back"
            command = rework_command(project, run_id)
            error.hint = f"\nThe run was sent back, with {landing.target} merged in. Next: {command}"
        else:
            record_refusal(project, run_id, error.message, landing.tip)
        error.details["reworked"] = how.rework
        raise
    readiness.require_merge_accepted(project, main, run_id, landing.tip, proof)
    if how.is_unattended:
        readiness.require_no_person_needed(run_id, proof)
    if project.runs.get(run_id) != status.run or not target.advance(head, commit, merge.sandbox):
        return None
    message = f"Landed {landing.branch} in {landing.target}, as {commit[:8]}."
    return _clean_up(project, main, _record(project, result.replace(commit=commit, message=message)), check_output)


class _Checked(NamedTuple):
    """A merge that has passed its checks."""

    commit: str
    proof: RunProof | None
    #: The ignored files and folders that the checks wrote.
    output: list[str]


@dataclass(frozen=True)
class _Merge:
    """A merge of `branch`, which is at `tip`, into `target`, which is at `head`."""

    project: Project
    main: MainCheckout
    status: RunStatus
    branch: str
    tip: str
    target: Target
    head: str
    #: The setup command and git's hooks run in this sandbox.
    sandbox: Sandbox | None

    def build_and_check(self, *, squash: bool) -> _Checked:
        """Commit the merge in a temporary worktree, and run the checks there."""
        git, run_id = self.main.git, self.status.run.id
        tree = self.merged_tree()
        self.target.require_no_overwrite(tree)
        # The worktree starts with the merged files, so that its setup installs what they need.
        draft = git.run(*identity_options(git), "commit-tree", "-p", self.head, "-m", "Draft", tree)
        with self.main.worktrees.temporary(f"landing-{run_id[:8]}", draft, self.sandbox) as folder:
            Git(folder, sandbox=self.sandbox).run("symbolic-ref", MERGED_TARGET, self.target.ref)
            commit = self._commit(folder, squash=squash)
            proof = check_tree(self.project, run_id, folder)
            return _Checked(commit, proof, ignored_since_setup(own_place(folder).top))

    def send_back(self, problem: str, *, to: str | None = None) -> None:
        """Rework the run, and start a merge of the target in its tree. The next commit there concludes that merge."""
        run_id, git = self.status.run.id, self.main.git
        if start_of_reverted_part(git, self.status.run.base_commit, self.tip, self.head):
            raise Blocked(
                f"{problem}\nThe run can't be sent back: merging {self.target.name} in would revert its earlier work.",
                f"Revert the revert in {self.target.name}, and land again.",
                code="reverted",
            )
        folder = own_worktree(self.main, self.status, self.branch, self.tip, self.sandbox)
        reason = (
            f"The work could not land in {self.target.name}. {problem}\n\n"
            f"{self.target.name} has been merged into this tree. Keep what both sides meant, remove every conflict "
            "marker, and make the checks pass. Do not abort the merge. A conflict in a binary or a deleted file has no "
            "marker: what you leave in the tree is kept."
        )
        # First, so that a kill can't leave a completed run with half a merge in its tree.
        stage = to or readiness.build_stage(self.project.runs.state(run_id))
        self.project.runs.rework(run_id, to=stage, reason=reason, by_kata=True)
        Git(folder, sandbox=self.sandbox).run("symbolic-ref", MERGED_TARGET, self.target.ref)
        start_merge(folder, self.target.ref, self.sandbox)

    def merged_tree(self) -> str:
        git = self.main.git
        merged = merge_work(git, self.status.run.base_commit, self.tip, self.head)
        names = ("diff", "-z", "--name-only", "--no-relative", self.head, merged.tree)
        # A worker may have committed the markers of an earlier `send_back`.
        marked = git.run(*names, f"-S>>>>>>> {self.target.ref}").split("\0")[:-1]
        if files := merged.conflicts or marked:
            message = f"{self.branch} conflicts with {self.target.name} in {', '.join(files)}."
            raise Blocked(message, code="conflict", files=files)
        if files := git.run(*names, "--", ":(top,glob)**/.kata/**").split("\0")[:-1]:
            raise Blocked(
                f"{self.branch} changes {', '.join(files)}, and no check or approval covers .kata/.",
                "Undo that on the branch, or merge it yourself.",
                code="state-on-branch",
                files=files,
            )
        return merged.tree

    def _commit(self, folder: Path, *, squash: bool) -> str:
        """Commit the draft's files as a person would, so that the project's hooks and signing apply."""
        git = Git(folder, timeout=execution_of(self.project.config).step_timeout, sandbox=self.sandbox)
        message = landing_message(folder, self.status.run, self.tip, squash=squash)
        git.run("reset", "--soft", self.head)
        try:
            if not squash:
                # These are the files that `git merge --no-ff --no-commit` would leave.
                git_dir = Path(git.run("rev-parse", "--absolute-git-dir"))
                (git_dir / "MERGE_HEAD").write_bytes(f"{self.tip}\n".encode())
                (git_dir / "MERGE_MODE").write_bytes(b"no-ff")
                git.run("hook", "run", "--ignore-missing", "pre-merge-commit")
            commit = (*identity_options(git), "commit", "--quiet", "--file", "-")
            try:
                git.run(*commit, stdin=message)
            except KataError:
                # A hook may require a format of message. The branch's own commits have met it, so one's is reused.
                form = "--format=%B" if squash else "--format=%s (merge)%n%n%b"
                git.run(*commit, stdin=git.run("log", "-1", "--no-merges", "--first-parent", form, self.tip))
        except KataError as error:
            raise Blocked(f"The merge could not be committed. {error.message}", code="checks-failed") from None
        # What the setup or a hook changed without committing it won't land, so it must not be checked.
        git.run("reset", "--quiet", "--hard")
        return git.run("rev-parse", "HEAD")
