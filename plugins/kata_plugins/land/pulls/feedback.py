"""Gather what reviewers and CI have said on a pull request, and sort what may steer the worker from what may not."""

from collections.abc import Collection
from dataclasses import dataclass, field

from kata import Config, KataError
from kata_plugins.forge.api import LEFT_OUT, Comment, Hosting, Job, PullRequest, forge_settings, visible_text
from kata_plugins.land.pulls.logs import part_that_matters
from kata_plugins.overview.api import Feedback
from kata_plugins.wording.api import cut

#: Each comment that kata writes ends with a mark that begins like this.
OWN_MARK = "<!-- kata-answer "
_COMMENTS_SHOWN = 5
_CHARACTERS_SHOWN = 200


@dataclass
class Gathered:
    """This is the new feedback on a pull request."""

    #: What the work must be sent back for.
    needs: list[Feedback] = field(default_factory=list)
    #: What only the person is told.
    notes: list[str] = field(default_factory=list)


def from_checks(hosting: Hosting, tip: str, base: str, base_tip: str, taken: Collection[str]) -> Gathered:
    """Return the checks that fail on `tip`, unless the branch `base`, at `base_tip`, fails them too."""
    found = Gathered()
    failed = [job for job in hosting.forge.jobs(tip) if job.state == "failed"]
    on_base = {job.name: job.state for job in hosting.forge.jobs(base_tip)} if failed else {}
    for job in failed:
        name, feedback_id = _one_line(job.name), f"check:{tip}:{job.name}"
        if on_base.get(job.name) == "failed":
            found.notes.append(f"The check {name} fails, but it fails on {base} too.")
        elif on_base.get(job.name) == "pending":
            found.notes.append(f"The check {name} fails. Kata waits to see whether it fails on {base} too.")
        elif feedback_id in taken:
            found.notes.append(f"The check {name} still fails, and the rework for it changed nothing.")
        else:
            text = "\n".join(filter(None, [job.summary, _log_of(hosting, job)]))
            found.needs.append(Feedback(id=feedback_id, kind="check", source=job.name, text=text, url=job.url))
    return found


def from_comments(config: Config, hosting: Hosting, request: PullRequest, taken: Collection[str]) -> Gathered:
    """If someone who may steer asks for changes, return every open comment of all who may."""
    written = hosting.forge.comments(request.number)
    steering = {comment.id: comment for comment in hosting.steering(written, known=[request.body])}
    comments = [
        steering.get(comment.id, comment)
        for comment in written
        if not (comment.is_resolved or comment.id in taken or is_own(comment, request, hosting))
        and (comment.text.strip() or comment.asks_for_changes)
    ]
    trusted = [comment for comment in comments if comment.id in steering]
    # A forge does not let a request's own author ask for changes, and review bots only ever comment.
    can_only_comment = {name.casefold() for name in (request.author, *forge_settings(config).bots)}
    is_asked = any(one.asks_for_changes or (one.path and one.author.casefold() in can_only_comment) for one in trusted)
    needs = trusted if is_asked else []
    others = [comment for comment in comments if comment not in needs]
    notes = [_shown(comment, is_trusted=comment in trusted) for comment in others[-_COMMENTS_SHOWN:]]
    if len(others) > _COMMENTS_SHOWN:
        notes.insert(0, f"It has {len(others) - _COMMENTS_SHOWN} earlier comments besides these.")
    for comment in needs:
        if LEFT_OUT in comment.text:
            notes.append(f"The worker does not get a quotation in {comment.url}, since a stranger may have written it.")
    return Gathered([_as_feedback(comment) for comment in needs], notes)


def is_own(comment: Comment, request: PullRequest, hosting: Hosting) -> bool:
    """Return whether kata wrote the comment. A reply that quotes one has the mark too, but not as a line of its own."""
    last_line = comment.text.strip().rpartition("\n")[2]
    return last_line.startswith(OWN_MARK) and (comment.author == request.author or hosting.may_steer(comment.author))


def summary_of(needs: list[Feedback]) -> str:
    """Return one line that says what the work is sent back for."""
    authors = ", ".join(dict.fromkeys(one.source for one in needs if one.kind == "comment"))
    parts = [f"The check {_one_line(one.source)} fails." for one in needs if one.kind == "check"]
    parts += [f"The work conflicts with {one.source}." for one in needs if one.kind == "conflict"]
    return " ".join([*parts, *([f"Changes are asked for by {authors}."] if authors else [])])


def _log_of(hosting: Hosting, job: Job) -> str:
    """Logs are often on another host, which a firewall may block for good. The rework then goes on without."""
    try:
        return part_that_matters(hosting.forge.log(job))
    except KataError as error:
        return f"Its log could not be read. {error.message}"


def _as_feedback(comment: Comment) -> Feedback:
    place = {"url": comment.url, "path": comment.path, "line": comment.line}
    text = visible_text(comment.text)
    return Feedback.build(id=comment.id, kind="comment", source=comment.author, text=text, **place)


def _shown(comment: Comment, *, is_trusted: bool) -> str:
    why = "which asks for no changes" if is_trusted else "who has no write access"
    return f"A comment by {comment.author}, {why}: {_one_line(comment.text)} ({comment.url})"


def _one_line(text: str) -> str:
    """Return the start of a text, without the control characters that a terminal would obey."""
    return cut("".join(letter if letter.isprintable() else " " for letter in text), _CHARACTERS_SHOWN)
