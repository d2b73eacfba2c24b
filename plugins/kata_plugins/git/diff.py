"""A run's own change, as a patch."""

from pathlib import Path

from kata import KataError, Model, Project
from kata_plugins.git.command import Git
from kata_plugins.git.landings import target_ref
from kata_plugins.git.merges import start_of_work
from kata_plugins.git.plumbing import OUTSIDE_STATE
from kata_plugins.git.running import GitRunner
from kata_plugins.git.work import one_look, present_work

_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/")


class RunDiff(Model):
    """What a run changed since the commit `base`."""

    run_id: str
    branch: str | None
    base: str
    patch: str


def run_diff(project: Project, run: str) -> RunDiff:
    """Return the run's own change, including what is not committed yet."""
    status = project.runs.status(run)
    found, landing, git = status.run, status.landing, Git(project.kata_dir.parent)
    base = found.base_commit
    if base is None or status.work_dir is None:
        message = f"Run {found.id[:8]} has no commit to compare with: it has not begun, or began outside git."
        raise KataError(message, code="wrong-state")
    folder, branch = Path(status.work_dir), landing.branch if landing else found.branch
    if landing and landing.tip:
        base = start_of_work(git, base, landing.tip, target_ref(found, landing.target))
    if folder.is_dir() and (landing is None or Git(folder).branch() == branch):
        with one_look(), present_work(folder) as work:
            patch = _patch(work.git, base, work.tree)
    elif landing and landing.tip:
        patch = _patch(git, base, landing.tip)
    else:
        raise KataError(f"The tree and the branch of run {found.id[:8]} are gone.", code="branch-missing")
    return RunDiff(run_id=found.id, branch=branch, base=base, patch=patch)


def _patch(git: GitRunner, *commits: str) -> str:
    """A worker's own `.gitattributes` could call its code binary, and so keep it out of sight."""
    has_attributes = git.run("diff", "--name-only", *commits, "--", ":(top,glob)**/.gitattributes", OUTSIDE_STATE[-1])
    return git.run(*_DIFF, *(["--text"] if has_attributes else []), *commits, *OUTSIDE_STATE)
