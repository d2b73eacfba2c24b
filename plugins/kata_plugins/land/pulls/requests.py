"""Choose the branch that a command's pull requests are for, and open or update each of them."""

from collections.abc import Callable
from functools import cached_property
from threading import Event

from kata import Blocked, KataError, Project, warn
from kata_plugins.forge.api import Hosting, connect
from kata_plugins.git.api import Git, is_ancestor
from kata_plugins.land.checkout import MainCheckout
from kata_plugins.land.merge import Landed
from kata_plugins.land.pulls.follow import Follower
from kata_plugins.land.readiness import require_at
from kata_plugins.overview.api import doing, pull_record
from kata_plugins.watch.api import claim_run


class Requests:
    """These are the pull requests of one command. It connects to the forge only when a run needs that."""

    def __init__(self, project: Project, *, say: Callable[[str], None], cancel: Event | None = None) -> None:
        self._project, self._say, self._cancel = project, say, cancel or Event()
        #: The user may switch to another branch while a drive goes on.
        self._began_on = Git(project.kata_dir.parent).branch()

    @cached_property
    def hosting(self) -> Hosting:
        return connect(self._project, say=self._say, cancel=self._cancel)

    @cached_property
    def target(self) -> str:
        """The branch that new requests are for: the one that was checked out if the remote has it, else the default."""
        remote, default = self.hosting.remote, self.hosting.forge.default_branch()
        tips = remote.fetch(*filter(None, {self._began_on, default}))
        if self._began_on is None or self._began_on not in tips:
            if default not in tips:
                raise Blocked(f"{remote.name} has no branch {default}.", "Push it first.", code="no-target")
            return default
        if not is_ancestor(MainCheckout(self._project).git, f"refs/heads/{self._began_on}", tips[self._began_on]):
            warn(f"New runs start from {remote.name}/{self._began_on}, which lacks your unpushed commits.")
        return self._began_on

    def require_ready(self) -> None:
        """Raise a `KataError` unless the remote, the forge and the token all work."""
        _ = self.target

    def aim(self, project: Project, run_id: str) -> str:
        """Record that the run lands through a request. Return the ref that its branch starts from, freshly fetched."""
        remote, run = self.hosting.remote, project.runs.get(run_id)
        if run.target is None:
            target = f"{remote.name}/{self.target}"
            with project.runs.edit(run_id) as editor:
                editor.emit("run-aimed", target=target, reason=f"Its work is for a pull request into {self.target}.")
            run = editor.run
        branch = (run.target or "").removeprefix(f"{remote.name}/")
        if run.status == "pending":
            remote.fetch(branch)
        return remote.ref(branch)

    def catch_up(self, project: Project, run_id: str) -> None:
        """Before a worker goes on with a run, take in what has happened to its request, if it has one."""
        record = pull_record(project.runs.folder(run_id))
        if project.runs.get(run_id).status != "completed" and (record.request or record.unanswered):
            with claim_run(project, run_id):
                Follower(project, self.hosting, run_id).catch_up()

    def land(self, project: Project, run_id: str, *, rework: bool, only_commit: str | None = None) -> Landed:
        """Open or update a completed run's request, and take in what has happened there.

        Raise `Blocked` with the code `feedback` if the work has to change. With `rework` it was then sent back.
        With `only_commit`, nothing is pushed unless the run's branch is at that commit.
        """
        run = project.runs.get(run_id)
        if run.work_dir == ".":
            message = "The run was done in place, so it has no branch to push. Commit its work and push that yourself."
            return Landed(run_id=run.id, message=message)
        self.aim(project, run.id)
        with doing(project, run.id, "landing"), claim_run(project, run.id):
            if only_commit:
                require_at(MainCheckout(project).git.run("rev-parse", f"refs/heads/{run.branch}"), only_commit)
            try:
                return Follower(project, self.hosting, run.id).follow(rework=rework)
            except KataError as error:
                if error.code != "push-behind":
                    raise
            # Someone pushed while the checks ran, so their commit is taken in first.
            return Follower(project, self.hosting, run.id).follow(rework=rework)
