"""Find out what a run's request is to be merged into: its target, or the branch of a request that it builds on."""

from collections.abc import Iterator
from typing import NamedTuple

from kata import Blocked, Project, Run
from kata_plugins.forge.api import Hosting, PullRequest
from kata_plugins.git.api import prerequisite_runs
from kata_plugins.overview.api import pull_record


class Below(NamedTuple):
    """A run that another builds on, with its request."""

    run_id: str
    branch: str
    request: PullRequest


def requests_below(project: Project, hosting: Hosting, run: Run) -> Iterator[Below]:
    """Yield the requests that the run builds on, nearest first, as the forge has them now.

    Raise `Blocked` if one was closed without a merge, since this run's request would bring its work along.
    """
    for earlier in prerequisite_runs(project, run.id):
        known = pull_record(project.runs.folder(earlier.id)).request
        if known is None or earlier.branch is None:
            continue
        request = hosting.forge.request(known.number)
        if request.state == "closed":
            message = (
                f"The run builds on '{earlier.title}', whose pull request, {request.url}, was closed without a merge."
            )
            raise Blocked(message, "Reopen that pull request, or give this run up.", code="prerequisite")
        yield Below(earlier.id, earlier.branch, request)
        # A request that was merged into the one below it leaves this run on that one.
        if request.state == "merged" and f"{hosting.remote.name}/{request.base}" != run.target:
            yield from requests_below(project, hosting, earlier)
