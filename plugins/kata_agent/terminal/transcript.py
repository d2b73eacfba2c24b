"""Turn the loop's events into lines for the scrollback, and into what is shown of unfinished work."""

import json
from collections.abc import Callable, Iterable

from rich.console import RenderableType
from rich.text import Text

from kata_agent.loop import events
from kata_agent.provider.messages import AssistantMessage, Message, ToolCall, ToolResult, Usage, UserMessage
from kata_agent.terminal.markdown import MarkdownLines
from kata_agent.terminal.sanitize import escape_controls, sanitize_output
from kata_agent.toolkit.tool import Action

_OUTPUT_LINES = 6
_LONGEST_LINE = 200
_LIVE_CHARACTERS = 2000
_REPLAYED_MESSAGES = 40
_MAIN_ARGUMENTS = ("command", "pattern", "file_path", "path", "description")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class Transcript:
    def __init__(self, show: Callable[[RenderableType], None]) -> None:
        self.show = show
        #: The spinner's label.
        self.activity = ""
        self._markdown = MarkdownLines()
        self._has_shown_reply = False
        self._live_text = ""
        self._previewed = ""

    @property
    def live(self) -> str:
        """The unfinished line of a reply, or the end of the model's thinking or of a tool's output."""
        text = self._markdown.partial[-_LIVE_CHARACTERS:] or self._live_text
        return "\n".join(sanitize_output(text).expandtabs().splitlines()[-_OUTPUT_LINES:])

    def note(self, text: str, style: str = "") -> None:
        self.show(Text(escape_controls(text), style))

    def user(self, text: str, label: str = "") -> None:
        self.note("")
        self.note(f"{label}> {text}", "bold")

    def output(self, text: str) -> None:
        """What the user's own command printed. Unlike a tool's result, it is not cut to a few lines."""
        self._live_text = ""
        self._exact(sanitize_output(text))

    def take(self, event: events.Event) -> None:
        match event:
            case events.MessageStart():
                self.activity = "Waiting for the model"
            case events.MessageDelta(kind="thinking"):
                self.activity = "Thinking"
                self._live_text = (self._live_text + event.text)[-_LIVE_CHARACTERS:]
            case events.MessageDelta():
                self.activity, self._live_text = "Writing", ""
                self._reply(self._markdown.feed(event.text))
            case events.MessageEnd():
                self._end_reply(is_kept=event.message is not None)
            case events.ToolStart():
                self.activity = f"Running {escape_controls(event.call.name)}"
                self._call(event.call)
            case events.ToolUpdate():
                self._live_text = (self._live_text + event.text)[-_LIVE_CHARACTERS:]
            case events.ToolEnd():
                self._result(event.result)
            case events.Status(detail=str(detail)):
                self.activity = escape_controls(detail)
            case events.Error():
                self.note(
                    f"{'error' if event.fatal else 'warning'}: {event.message}", "red" if event.fatal else "yellow"
                )
            case events.AgentEnd(ending="cancelled"):
                self.note("Interrupted.", "yellow")

    def request(self, action: Action) -> None:
        """All of what is to be approved. It goes to the scrollback, where nothing has to be cut to fit."""
        target = action.command or action.path or ("" if action.subject == "*" else action.subject)
        self._exact(f"Approval needed: {action.permission} {target}", "bold yellow")
        self._previewed = action.preview
        if action.writes:
            self._diff(action.preview)
        elif action.preview and action.preview != action.command:
            self._exact(action.preview)

    def replay(self, messages: list[Message]) -> None:
        if (left_out := len(messages) - _REPLAYED_MESSAGES) > 0:
            self.note(f"… {left_out} earlier messages", "dim")
        calls = {call.id: call for one in messages if isinstance(one, AssistantMessage) for call in one.calls}
        for message in messages[-_REPLAYED_MESSAGES:]:
            if isinstance(message, UserMessage):
                self.user(message.text)
            elif isinstance(message, AssistantMessage):
                self._reply(self._markdown.feed(message.text))
                self._end_reply(is_kept=True)
            else:
                self._call(calls[message.call_id])
                self._result(message)

    def _reply(self, lines: Iterable[RenderableType]) -> None:
        for line in lines:
            self._has_shown_reply = True
            self.show(line)

    def _end_reply(self, *, is_kept: bool) -> None:
        if is_kept:
            self._reply(self._markdown.finish())
        elif self._has_shown_reply:
            self.note("(The unfinished reply above is not kept.)", "dim")
        self._markdown, self._has_shown_reply, self._live_text = MarkdownLines(), False, ""

    def _call(self, call: ToolCall) -> None:
        main = next((call.arguments[name] for name in _MAIN_ARGUMENTS if name in call.arguments), None)
        summary = " ".join(str(main or json.dumps(call.arguments, ensure_ascii=False)).split())
        self.show(
            Text.assemble(("● ", "cyan"), (escape_controls(call.name), "bold"), " ", _short(escape_controls(summary)))
        )

    def _result(self, result: ToolResult) -> None:
        diff = result.metadata.get("diff")
        if isinstance(diff, str) and diff != self._previewed:
            self._diff(diff)
        self._live_text = self._previewed = ""
        lines = [] if result.text == diff else [_short(line) for line in sanitize_output(result.text).splitlines()]
        if (left_out := len(lines) - _OUTPUT_LINES) > 1:
            gap = f"… {left_out} more lines"
            lines = [gap, *lines[-_OUTPUT_LINES:]] if result.name == "bash" else [*lines[:_OUTPUT_LINES], gap]
        for line in lines:
            self._exact(f"  {line}", "red" if result.is_error else "dim")

    def _diff(self, diff: str) -> None:
        for line in escape_controls(diff).splitlines():
            self._exact(line, _DIFF_STYLES.get(line[:1], ""))

    def _exact(self, text: str, style: str = "") -> None:
        self.show(Text(escape_controls(text), style, no_wrap=True, overflow="ignore"))


def format_cost(usage: Usage) -> str:
    if usage.cost is None and usage.total:
        return "cost unknown"
    return f"${usage.cost or 0:.4f}"


def _short(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
