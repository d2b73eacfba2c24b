"""Keep a forge from acting on someone's text: from notifying a user, or from closing or linking to an issue.

A forge acts on a sign that is followed by a name or a number, as in `@ann` or `#7`. An invisible joiner after the sign
stops that and leaves the text readable. Unlike an escape or a code span, it also works where the text is not read as
Markdown: in a title, in a commit's message, and in a body that a squash has copied into one.
"""

import re

JOINER = "\u2060"
_MENTION = r"(?<![a-z0-9])@(?=[\w-])"
#: These begin `#7`, `owner/repo#7`, Gitea's `!7`, GitHub's `GH-7` and the number in an issue's URL.
_ISSUE = r"(?:[#!]|gh-|/(?:issues|pulls?)/)(?=[\d%+])"
_KEYWORD = r"(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?)[\s:]+"


def without_references(text: str) -> str:
    """Return the text with no mention of a user, and no reference to an issue."""
    return re.sub(f"(?i){_MENTION}|{_ISSUE}", rf"\g<0>{JOINER}", text)


def without_commands(message: str) -> str:
    """Return a commit's message that mentions nobody and closes no issue.

    A plain reference such as `See #7` stays, since a repository's convention or its hook may call for one.
    """
    closing_nothing = re.sub(rf"(?i){_KEYWORD}\S*?{_ISSUE}", rf"\g<0>{JOINER}", message)
    return re.sub(f"(?i){_MENTION}", rf"\g<0>{JOINER}", closing_nothing)
