"""The foot of the screen, which is redrawn: unfinished work, a spinner, a dialog, the input and the status line."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Protocol

from prompt_toolkit.application import Application, get_app_session
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import ConditionalContainer, Dimension, HSplit, Layout, VerticalAlign, Window
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.output.vt100 import Vt100_Output

from kata_agent.terminal.dialogs import Dialog, Typing
from kata_agent.terminal.sanitize import escape_controls
from kata_agent.terminal.scrollback import Scrollback
from kata_agent.terminal.transcript import Transcript

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAME_SECONDS = 0.1
#: Alt with a key arrives as Esc and that key, so Esc alone is known only after a wait.
_ESCAPE_SECONDS = 0.1


class Owner(Protocol):
    @property
    def is_busy(self) -> bool: ...
    def status_line(self) -> str: ...
    def submit(self, text: str, *, is_follow_up: bool = False) -> None: ...
    def interrupt(self) -> None: ...


class Screen:
    def __init__(self, owner: Owner, history: History, completer: Completer) -> None:
        self._owner = owner
        self.draft = Buffer(history=history, completer=completer, complete_while_typing=True)
        self._dialog: Dialog | None = None
        self._one_dialog = asyncio.Lock()
        self._typing = Typing()
        self._answer = BufferControl()
        self._input = BufferControl(self.draft)
        self._is_answering = Condition(lambda: self._answer.buffer is getattr(self._dialog, "line", None))
        if isinstance(output := get_app_session().output, Vt100_Output):
            # Nothing here needs the cursor's row, and a late report of it would be typed into the shell.
            output.enable_cpr = False
        self.app: Application[None] = Application(
            self._layout(), key_bindings=self._keys(), erase_when_done=True, min_redraw_interval=0.02
        )
        self.app.ttimeoutlen = self.app.timeoutlen = _ESCAPE_SECONDS
        self.app.key_processor.before_key_press += self._typing.note_key
        self.scrollback = Scrollback(self.app)
        self.transcript = Transcript(self.scrollback.add)

    async def run(self) -> None:
        self.scrollback.flush()
        await self.app.run_async(pre_run=self._start_spinner)

    def leave(self) -> None:
        if self.app.is_running and not self.app.is_done:
            self.app.exit()

    async def ask(self, title: str, choices: Mapping[str, str] | None = None) -> str | None:
        """A line of text, or one of the keys of `choices`. None when dismissed."""
        async with self._one_dialog:
            self._dialog = dialog = Dialog(title, choices)
            try:
                if choices is None:
                    # It comes unbidden, so keys go on into the draft until the user stops typing.
                    await self._typing.pause(dialog)
                self._answer.buffer = dialog.line
                self.app.layout.focus(self._answer)
                self.app.invalidate()
                return await dialog.answer
            finally:
                self._dialog = None
                self.app.layout.focus(self._input)
                self.app.invalidate()

    def _start_spinner(self) -> None:
        async def spin() -> None:
            while True:
                await asyncio.sleep(_FRAME_SECONDS)
                if self._owner.is_busy:
                    self.app.invalidate()

        self.app.create_background_task(spin())

    def _layout(self) -> Layout:
        def text(content: Callable[[], StyleAndTextTuples], *, wraps: bool = False) -> ConditionalContainer:
            window = Window(
                FormattedTextControl(content), height=Dimension(max=12), dont_extend_height=True, wrap_lines=wraps
            )
            return ConditionalContainer(window, Condition(lambda: bool(content())))

        def line(control: BufferControl, prompt: str) -> Window:
            return Window(
                control,
                height=Dimension(min=1, max=10),
                dont_extend_height=True,
                wrap_lines=True,
                get_line_prefix=lambda row, wrap: " " * len(prompt) if row or wrap else [("bold", prompt)],
            )

        parts = [
            text(self._live, wraps=True),
            text(self._spinner),
            text(self._question, wraps=True),
            text(self._choices),
            ConditionalContainer(line(self._answer, "answer: "), self._is_answering),
            line(self._input, "> "),
            CompletionsMenu(max_height=8),
            text(lambda: [("ansibrightblack", escape_controls(self._owner.status_line()))]),
        ]
        return Layout(HSplit(parts, align=VerticalAlign.TOP), focused_element=self._input)

    def _live(self) -> StyleAndTextTuples:
        # The cursor's place keeps the end of a long text in view.
        return [("", live), ("[SetCursorPosition]", "")] if (live := self.transcript.live) else []

    def _spinner(self) -> StyleAndTextTuples:
        if self._dialog or not self._owner.is_busy:
            return []
        frame = _SPINNER[int(time.monotonic() / _FRAME_SECONDS) % len(_SPINNER)]
        return [("ansicyan", f"{frame} {self.transcript.activity}"), ("ansibrightblack", "  Esc or Ctrl-C stops")]

    def _question(self) -> StyleAndTextTuples:
        style = "bold ansiyellow" if self._is_answering() else "ansibrightblack"
        return [(style, escape_controls(self._dialog.title))] if self._dialog else []

    def _choices(self) -> StyleAndTextTuples:
        rows = self._dialog.rows() if self._dialog else []
        fragments: StyleAndTextTuples = []
        for label, is_selected in rows:
            line_break = "\n" if fragments else ""
            style = "bold ansicyan" if is_selected else ""
            marker = "→ " if is_selected else "  "
            one_line = " ".join(escape_controls(label).split())
            fragments.append((style, line_break + marker + one_line))
        return fragments

    def _keys(self) -> KeyBindings:
        keys, answering = KeyBindings(), self._is_answering

        @keys.add("enter", filter=~answering)
        @keys.add("c-q", filter=~answering)
        def send(event: KeyPressEvent) -> None:
            if text := self.draft.text.strip():
                self.draft.reset(append_to_history=True)
                self._owner.submit(text, is_follow_up=event.key_sequence[0].key == "c-q")

        @keys.add("escape", "enter", filter=~answering)
        @keys.add("c-j", filter=~answering)
        def break_line(_: KeyPressEvent) -> None:
            self.draft.insert_text("\n")

        @keys.add("escape", filter=Condition(lambda: self._owner.is_busy))
        @keys.add("c-c")
        @keys.add("<sigint>")
        def stop(_: KeyPressEvent) -> None:
            if self._owner.is_busy:
                self._owner.interrupt()
            elif self.draft.text:
                self.draft.reset()
            else:
                self.transcript.note("To leave, press Ctrl-D or type /exit.", "dim")
            if self._dialog:
                self._dialog.close()

        @keys.add("c-d", filter=~answering & Condition(lambda: not self.draft.text))
        def leave(_: KeyPressEvent) -> None:
            self.leave()

        def in_dialog(key: str, act: Callable[[Dialog], None]) -> None:
            keys.add(key, filter=answering)(lambda _: act(self._dialog) if self._dialog else None)

        in_dialog("enter", Dialog.accept)
        in_dialog("up", lambda dialog: dialog.move(-1))
        in_dialog("down", lambda dialog: dialog.move(1))
        return keys
