"""Handle what an ACP agent sends while it works: its progress, its spending and its requests for permission."""

from collections import defaultdict
from contextlib import suppress

from acp import CLIENT_METHODS, RequestError

from kata_plugins.executors.acp_permissions import ToolCall, is_granted
from kata_plugins.executors.api import Assignment
from kata_plugins.executors.transcript import UNREADABLE, Event, Spending, Transcript
from kata_plugins.processes.api import OutputLog, StreamMasker

_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Client:
    """Reads messages as plain JSON, since the package's models drop fields that today's agents still send."""

    def __init__(self, assignment: Assignment, log: OutputLog) -> None:
        self.transcript = Transcript()
        #: What the agent last said that the whole session has spent.
        self.total = Spending()
        self.is_cancelled = False
        self._assignment, self._log = assignment, log
        self._calls: defaultdict[str, ToolCall] = defaultdict(ToolCall)
        #: Holds a line of streamed text until it is whole, so that nothing else is logged in the middle of a secret.
        self._streamed = StreamMasker(assignment.env)

    @property
    def is_prompted(self) -> bool:
        """Whether the prompt has been sent. Until then, an agent only replays the session that it loads."""
        return self.transcript.conversation is not None

    async def handle(self, method: str, params: Event | None, is_notification: bool) -> Event | None:
        if method == CLIENT_METHODS["session_request_permission"]:
            try:
                return self._answer(params or {})
            except UNREADABLE:
                self._deny("a request that kata can't read")
                return _CANCELLED
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == CLIENT_METHODS["session_update"] and params and self.is_prompted:
            with suppress(*UNREADABLE):  # The turn's answer, not its progress, says how the attempt ended.
                self._read(params["update"])
        return None

    def note(self, line: str) -> None:
        """Log a line of kata's own, after the agent's text so far."""
        self.finish_line()
        self._write(f"{line}\n")

    def finish_line(self) -> None:
        if unfinished := self._streamed.finish():
            self._write(f"{unfinished}\n")

    def _read(self, update: Event) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.transcript.has_answered = True
                self.transcript.final_message += text
                self._write(self._streamed.feed(text))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self._write(self._streamed.feed(text))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._read_call(update)
            case {"sessionUpdate": "usage_update"}:
                self.total = _session_total(update, self.total)

    def _read_call(self, update: Event) -> None:
        self.transcript.has_answered = True
        call = self._calls[update["toolCallId"]]
        call.update(update)
        if update["sessionUpdate"] == "tool_call":
            self.transcript.final_message = ""
            self.note(f"[started] {call}")
        if update.get("status") in ("completed", "failed"):
            del self._calls[update["toolCallId"]]
            contents = update.get("content") or []
            said = [part["content"].get("text", "") for part in contents if part["type"] == "content"]
            self.note("\n".join([f"[{update['status']}] {call}", *said]))
            self.transcript.add_call((call, contents))

    def _answer(self, request: Event) -> Event:
        if self.is_cancelled:
            return _CANCELLED
        call = self._calls[request["toolCall"]["toolCallId"]]
        call.update(request["toolCall"])
        # An answer for always would outlast the step, and cover calls that kata never saw.
        options = {option["kind"]: option["optionId"] for option in reversed(request["options"])}
        if "allow_once" in options and is_granted(self._assignment, call):
            self.note(f"[allowed] {call}")
            return _selected(options["allow_once"])
        self._deny(str(call))
        return _selected(options["reject_once"]) if "reject_once" in options else _CANCELLED

    def _deny(self, what: str) -> None:
        self.note(f"[refused] {what}")
        self.transcript.deny(f"No permission for {what}")

    def _write(self, text: str) -> None:
        self._log.write(text.encode(errors="replace"))


def _selected(option: str) -> Event:
    return {"outcome": {"outcome": "selected", "optionId": option}}


def _session_total(update: Event, earlier: Spending) -> Spending:
    """Return the session's total after a `usage_update`. A cost in another currency, or in credits, is left out."""
    tokens = tokens_in(update["cumulativeUsage"]) if update.get("cumulativeUsage") else earlier
    cost = update.get("cost") or {}
    dollars = cost["amount"] if cost.get("currency") == "USD" else earlier.cost
    return Spending.of([tokens.inputs], [tokens.outputs], dollars)


def tokens_in(usage: Event, agent: str = "") -> Spending:
    """Count the protocol's tokens as kata does: with cache writes and thoughts, and without cache reads."""
    inputs, outputs = usage.get("inputTokens") or 0, usage.get("outputTokens") or 0
    thoughts = usage.get("thoughtTokens") or 0
    if not inputs and not outputs:
        inputs = usage["totalTokens"]  # The parts are optional, and a budget must still see the whole.
    if usage["totalTokens"] > inputs + outputs:
        # Agents that follow an earlier draft of the protocol count these beside the input and the output.
        return Spending.of([inputs, usage.get("cachedWriteTokens") or 0], [outputs, thoughts])
    # Gemini leaves its thoughts out of both the output and the total.
    unlisted = thoughts if agent == "gemini-cli" else 0
    return Spending.of([inputs - (usage.get("cachedReadTokens") or 0)], [outputs, unlisted])
