"""Questions that appear above the input: an approval, or a choice from a list."""

import asyncio
import time
from collections.abc import Mapping

from prompt_toolkit.buffer import Buffer

from kata_agent.permissions import Answer

_QUIET_SECONDS = 0.5
_ROWS = 8


class Dialog:
    """It has a line of its own to type in, so nothing that was typed before it can be part of the answer."""

    def __init__(self, title: str, choices: Mapping[str, str] | None = None) -> None:
        self.title = title
        self.line = Buffer(multiline=False, on_text_changed=lambda _: self.move(-self._at))
        #: None when the dialog is dismissed.
        self.answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._choices = choices
        self._at = 0

    def move(self, by: int) -> None:
        self._at = (self._at + by) % max(len(self._matches()), 1)

    def rows(self) -> list[tuple[str, bool]]:
        """The labels in view, and whether each is the selected one."""
        if self._choices is not None and not self._matches():
            return [("Nothing matches. Esc closes this list.", False)]
        first = max(self._at - _ROWS + 1, 0)
        return [(label, at == self._at) for at, (_, label) in enumerate(self._matches())][first : first + _ROWS]

    def accept(self) -> None:
        """Enter alone picks from a list, but never answers a question."""
        if self._choices is None and self.line.text.strip():
            self.close(self.line.text.strip())
        elif matches := self._matches():
            self.close(matches[self._at][0])

    def close(self, answer: str | None = None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def _matches(self) -> list[tuple[str, str]]:
        wanted = self.line.text.casefold()
        return [(value, label) for value, label in (self._choices or {}).items() if wanted in label.casefold()]


class Typing:
    """Tells when the user has stopped typing, and so may have seen a question."""

    def __init__(self) -> None:
        self._last_key = 0.0

    def note_key(self, _: object = None) -> None:
        self._last_key = time.monotonic()

    async def pause(self, dialog: Dialog) -> None:
        self.note_key()
        while not dialog.answer.done():
            left = self._last_key + _QUIET_SECONDS - time.monotonic()
            if left <= 0:
                return
            await asyncio.wait([dialog.answer], timeout=left)


def approval_from(reply: str | None) -> Answer:
    word = (reply or "n").casefold()
    if word in ("y", "yes"):
        return Answer("once")
    if word in ("a", "always"):
        return Answer("always")
    return Answer("reject", None if word in ("n", "no") else reply)
