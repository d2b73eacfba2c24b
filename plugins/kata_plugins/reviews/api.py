"""Propose learnings from the comments on a repository's past pull requests."""

from collections.abc import Callable, Iterator

from kata import Comment, KataError, Model, Project, Proposal, PullRequest
from kata_plugins.forge.api import Hosting, connect, forge_settings, visible_text
from kata_plugins.proposals.api import cooldowns_newest_first, of_no_cycle
from kata_plugins.reviews.repeats import FEWEST, Remark, repeats
from kata_plugins.reviews.wording import asks_outright, requests_in


class MinedReviews(Model):
    """How many pull requests were read, how many of their comments counted, and the proposals that are new."""

    pull_requests: int
    comments: int
    proposals: list[Proposal]


def mine_reviews(project: Project, limit: int, say: Callable[[str], None]) -> MinedReviews:
    """Read the newest `limit` pull requests, and store a proposal for each repeated request that has none yet."""
    hosting = connect(project, say=say)
    if not hasattr(hosting.forge, "recent_requests"):
        hint = "Its plugin needs the method `recent_requests` of `kata.Forge`."
        raise KataError("This kind of forge can't list pull requests.", hint, code="forge-unsupported")
    requests = hosting.forge.recent_requests(limit)
    say(f"Reading the comments on {len(requests)} pull request(s).")
    bots = {name.casefold() for name in forge_settings(project.config).bots}
    remarks = [remark for request in requests for remark in _remarks(hosting, request, bots)]
    proposed = of_no_cycle(project.store)
    proposed += [one for cooldown in cooldowns_newest_first(project.store) for one in cooldown.proposals]
    new = [
        project.proposals.add(repeat.proposal("pull requests"))
        for repeat in repeats(remarks, project.store.learnings(), FEWEST)
        if not repeat.earlier_among(proposed)
    ]
    return MinedReviews(pull_requests=len(requests), comments=len(remarks), proposals=new)


def _remarks(hosting: Hosting, request: PullRequest, bots: set[str]) -> Iterator[Remark]:
    for comment in hosting.forge.comments(request.number):
        author = comment.author
        is_bot = author.endswith("[bot]") or author.casefold() in bots
        if author != request.author and not is_bot and hosting.may_steer(author):
            label = f"#{request.number}"
            yield Remark(request.url, label, "build", _words_of(comment), author, comment.path, comment.url)


def _words_of(comment: Comment) -> str:
    """Most of a conversation is not about the code, so there only a sentence that is worded as a request counts."""
    text = visible_text(comment.text)
    if comment.path or comment.asks_for_changes:
        return text
    return "\n\n".join(filter(asks_outright, requests_in(text)))
