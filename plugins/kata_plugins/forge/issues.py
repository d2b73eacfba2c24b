"""Turn an issue on the forge into the text of a bet."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import shorten
from typing import TYPE_CHECKING

from kata import InvalidInput, Project
from kata_plugins.forge.address import without_credentials
from kata_plugins.forge.visible import LEFT_OUT, visible_text

if TYPE_CHECKING:
    from kata_plugins.forge.base import Comment

_REFERENCE = r"([\w.-]+/[\w.-]+)?#[0-9]+|https?://\S+/(issues|pulls?)/[0-9]+([/?#]\S*)?"
#: These limits are in characters.
_LONGEST_BODY = 30_000
_LONGEST_COMMENT = 6_000
_ALL_COMMENTS = 20_000
_MOST_SHOWN = 10


@dataclass(frozen=True)
class IssueText:
    """What a worker is told of an issue."""

    #: Such as `#12`.
    ref: str
    title: str
    #: The issue's own text, then the comments of those who may steer.
    body: str


def read_issue(project: Project, text: str, say: Callable[[str], None]) -> IssueText | None:
    """Fetch the issue that `text` names, as `#12` or by its URL. Return None if the text is anything else.

    `say` is given what the person should know, such as the comments of strangers, which are left out.
    """
    if not re.fullmatch(_REFERENCE, text.strip()):
        return None
    # These are slow to import, and most texts name no issue.
    from kata_plugins.forge.hosting import connect
    from kata_plugins.forge.remote import issue_number

    hosting = connect(project, say=say)
    number = issue_number(text, hosting.remote)
    if number is None:
        message = f"{without_credentials(text.strip())} is not an issue of this repository, {hosting.remote.web_url}."
        raise InvalidInput(message, "Name one of its own, as in '#12', or describe the work in words.")
    issue = hosting.forge.issue(number)
    if issue.is_closed:
        say(f"#{number} is closed, so its work may be done already: {issue.url}")
    if not hosting.may_steer(issue.author):
        say(f"#{number} is by {issue.author}, who has no write access. You chose it, so the worker gets its text.")
    comments = hosting.forge.issue_comments(number)
    _show_left_out([comment for comment in comments if not hosting.may_steer(comment.author)], say)
    steering = hosting.steering(comments, known=[issue.body])
    for comment in steering:
        if LEFT_OUT in comment.text:
            say(f"The worker does not get a quotation in {comment.url}, since a stranger may have written it.")
    parts = [_visible_start(issue.body, _LONGEST_BODY, issue.url, say), *_newest_that_fit(steering, say)]
    # A title is plain text, so the page hides no part of it as a comment.
    title = "".join(filter(str.isprintable, " ".join(issue.title.split()))).strip() or f"Issue #{number}"
    return IssueText(f"#{number}", title, "\n\n".join(filter(None, parts)))


def _show_left_out(comments: list[Comment], say: Callable[[str], None]) -> None:
    for comment in comments[-_MOST_SHOWN:]:
        words = shorten(visible_text(comment.text[:_LONGEST_COMMENT]), 300)
        say(f"The worker does not get this comment by {comment.author}, who has no write access: {words} {comment.url}")
    if len(comments) > _MOST_SHOWN:
        say(f"Nor does it get {len(comments) - _MOST_SHOWN} earlier comment(s) by people without write access.")


def _newest_that_fit(comments: list[Comment], say: Callable[[str], None]) -> list[str]:
    """Return the comments as text, oldest first. The newest are kept, since they may correct the others."""
    kept: list[str] = []
    room = _ALL_COMMENTS
    for count, comment in enumerate(reversed(comments)):
        words = _visible_start(comment.text, _LONGEST_COMMENT, comment.url, say)
        entry = f"Comment by {comment.author}:\n\n{words}" if words else ""
        room -= len(entry)
        if room < 0:
            note = f"The issue's {len(comments) - count} oldest comment(s) are left out for length."
            say(note)
            return [note, *kept]
        kept.insert(0, entry)
    return kept


def _visible_start(text: str, limit: int, url: str, say: Callable[[str], None]) -> str:
    if len(text) <= limit:
        return visible_text(text)
    note = f"Only the first {limit:,} characters of {url} are included."
    say(note)
    return f"{visible_text(text[:limit])}\n\n{note}"
