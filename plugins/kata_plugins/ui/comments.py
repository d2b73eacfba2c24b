"""Turn a person's comments on lines of the diff into the reason for one rework."""

from pydantic import TypeAdapter, ValidationError

from kata import InvalidInput, Model
from kata_plugins.overview.api import Feedback
from kata_plugins.steps.api import worded_feedback


class _Comment(Model):
    path: str
    line: int
    #: The line as the diff shows it. A removed one begins with a minus, and has its number in the old file.
    code: str
    text: str


def with_comments(reason: str, sent: str) -> str:
    """Return the reason, followed by the comments that `comments.js` has sent as JSON."""
    try:
        comments = TypeAdapter(list[_Comment]).validate_json(sent or "[]")
    except ValidationError:
        raise InvalidInput("The comments could not be read, so nothing was done.") from None
    items = [_worded(one) for one in sorted(comments, key=lambda one: (one.path, one.line)) if one.text.strip()]
    return "\n\n".join([reason.strip(), *items]).strip()


def _worded(comment: _Comment) -> str:
    text = comment.text
    if comment.code.startswith("-"):
        text += f"\n(This is about a line that the change removes: {comment.code[1:].strip()})"
    item = Feedback(id="", kind="comment", source="A reviewer", text=text, path=comment.path, line=comment.line)
    return worded_feedback(item, len(text))
