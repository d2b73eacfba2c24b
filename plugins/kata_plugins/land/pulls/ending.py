"""Record that a run's pull request was merged or closed, and clean up after it."""

from kata import Project
from kata_plugins.forge.api import Hosting, PullRequest
from kata_plugins.git.api import Git, is_edit
from kata_plugins.land.pulls.feedback import from_comments
from kata_plugins.overview.api import pull_record, set_outcome


def record_merge(project: Project, hosting: Hosting, run_id: str, request: PullRequest) -> None:
    """Mark the run landed. A rework that was under way has become moot, so the run ends too."""
    hosting.remote.fetch(request.base)
    target = f"{hosting.remote.name}/{request.base}"
    record = pull_record(project.runs.folder(run_id))
    unseen = {
        "edited": _was_edited(Git(project.kata_dir.parent), record.head, request),
        "changesRequested": bool(from_comments(project.config, hosting, request, record.taken).needs),
    }
    with project.runs.edit(run_id) as editor:
        editor.withdraw(lambda gate: gate.scope != "project")
        if editor.run.status != "completed":
            editor.emit("run-completed", reason="Its pull request was merged before this round had ended.")
        editor.emit("pull-merged", commit=request.head, reason=f"{request.url} was merged.", **unseen)
        where = {"branch": editor.run.branch, "target": target, "commit": request.merge_commit}
        editor.emit("run-landed", **where, reason=f"{request.url} was merged into {request.base}.")


def _was_edited(git: Git, known: str | None, request: PullRequest) -> bool:
    """Return whether more was merged than the commit that kata last knew. After a squash, the head may not be here."""
    if known is None or known == request.head:
        return False
    has_head = git.succeeds("cat-file", "-e", request.head)
    return is_edit(git, known, request.head if has_head else request.merge_commit or request.head)


def record_close(project: Project, run_id: str, request: PullRequest) -> None:
    """Mark the run's bet abandoned, and end a rework that was under way."""
    reason = f"{request.url} was closed without a merge."
    set_outcome(project, run_id, abandoned_because=reason)
    with project.runs.edit(run_id) as editor:
        editor.withdraw(lambda gate: gate.scope != "project")
        if not editor.run.is_over:
            editor.emit("run-failed", stage=editor.current, reason=reason)
        editor.emit("pull-closed", commit=request.head, reason=reason)
