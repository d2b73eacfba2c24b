"""The loop. It keeps no state: history and settings belong to the conversation that it is given."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from kata_agent.loop.asking import Retries, ask
from kata_agent.loop.control import Cancelled, Control, unless_cancelled
from kata_agent.loop.events import (
    AgentEnd,
    AgentStart,
    Emit,
    Error,
    Status,
    ToolEnd,
    ToolStart,
    ToolUpdate,
    TurnEnd,
    TurnStart,
)
from kata_agent.provider.calls import Failure, Request
from kata_agent.provider.failures import blames_output_limit
from kata_agent.provider.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

_COMPACTIONS_PER_TURN = 2
#: The loop stops when this many of the recent replies were cut off, as a model may try the same long call for ever.
_MOST_CUT_REPLIES = 3
_RECENT_REPLIES = 6
_SECONDS_FOR_A_TOOL_TO_STOP = 1.0

#: Runs a call, given the cancellation signal and a function to report progress to.
RunTool = Callable[[ToolCall, asyncio.Event, Callable[[str], None]], Awaitable[ToolResult]]


class Halt(Exception):
    """The conversation's reason not to take another turn, such as a spent budget."""


@dataclass(frozen=True)
class Turn:
    """Model, tools and policy, which hold for the whole of one turn."""

    request: Request
    run_tool: RunTool
    retries: Retries


class Conversation(Protocol):
    async def next_turn(self) -> Turn:
        """May raise `Halt`."""

    async def shrink(self) -> list[Message] | None:
        """After an overflow: a shorter history, or None when there is no way to make one."""

    def lower_output_limit(self) -> bool:
        """After a refusal of the output limit: whether later turns will ask for less."""

    def append(self, message: Message) -> None: ...


async def run_loop(conversation: Conversation, control: Control, emit: Emit, *, most_turns: int) -> AgentEnd:
    emit(AgentStart())
    emit(Status(status="busy"))
    try:
        end = await _take_turns(conversation, control, emit, most_turns)
    except Cancelled:
        end = AgentEnd(ending="cancelled", problem="Interrupted.")
    except Halt as reason:
        end = AgentEnd(ending="halted", problem=str(reason))
    except Failure as failure:
        outage = failure.kind if failure.is_retryable else None
        end = AgentEnd(ending="failed", problem=str(failure), outage=outage, retry_after=failure.retry_after)
    if end.problem and end.ending != "cancelled":
        emit(Error(message=end.problem, fatal=True))
    emit(Status(status="idle"))
    emit(end)
    return end


async def _take_turns(conversation: Conversation, control: Control, emit: Emit, most_turns: int) -> AgentEnd:
    recent: deque[str] = deque(maxlen=_RECENT_REPLIES)
    for number in range(1, most_turns + 1):
        _deliver(control.steering, conversation)
        turn = await unless_cancelled(conversation.next_turn(), control.cancel)
        if control.cancel.is_set():
            raise Cancelled
        emit(TurnStart(turn=number))
        try:
            reply = await _reply(conversation, turn, control, emit)
            conversation.append(reply)
            await _answer_calls(conversation, turn, reply.calls, control, emit)
        except Failure as failure:
            model = turn.request.model
            if not blames_output_limit(failure, model.output_limit):
                raise
            problem = f"{failure} Set a lower `outputLimit` for {model.name} in agent.json."
            if not conversation.lower_output_limit():
                raise Failure(failure.kind, problem) from None
            emit(Error(message=f"{problem} Trying again with a cautious one.", fatal=False))
            continue
        finally:
            emit(TurnEnd(turn=number))
        recent.append(reply.stop_reason)
        if recent.count("output-limit") == _MOST_CUT_REPLIES:
            return _cut_off(reply, turn)
        if reply.calls or control.steering:
            continue
        if control.follow_ups:
            _deliver(control.follow_ups, conversation)
        elif reply.stop_reason == "output-limit":
            return _cut_off(reply, turn)
        elif reply.stop_reason in ("error", "aborted"):
            return AgentEnd(ending="failed", text=reply.text, problem="The model declined to go on.")
        elif not reply.text.strip():
            return AgentEnd(ending="failed", problem="The model's reply was empty.")
        else:
            return AgentEnd(ending="finished", text=reply.text)
    return AgentEnd(ending="turn-limit", problem=f"The agent was still working after {most_turns} turns.")


def _cut_off(reply: AssistantMessage, turn: Turn) -> AgentEnd:
    problem = (
        f"The reply was cut off at the output limit of {turn.request.model.output_limit} tokens. "
        "To allow more, set the model's `outputLimit` in agent.json."
    )
    return AgentEnd(ending="output-limit", text=reply.text, problem=problem)


def _deliver(queued: list[str], conversation: Conversation) -> None:
    while queued:
        conversation.append(UserMessage(text=queued.pop(0)))


async def _reply(conversation: Conversation, turn: Turn, control: Control, emit: Emit) -> AssistantMessage:
    request, compactions = turn.request, 0
    while True:
        try:
            return await ask(request, turn.retries, emit, control.cancel)
        except Failure as failure:
            if failure.kind != "overflow":
                raise
            compactions += 1
            may_shrink = compactions <= _COMPACTIONS_PER_TURN
            shorter = await unless_cancelled(conversation.shrink(), control.cancel) if may_shrink else None
            if shorter is None:
                raise Failure("overflow", f"The context is too long and can't be made shorter. {failure}") from None
            request = replace(request, messages=shorter)


async def _answer_calls(
    conversation: Conversation, turn: Turn, calls: list[ToolCall], control: Control, emit: Emit
) -> None:
    """Every call gets exactly one result, whatever happens, or the history could not be sent again."""
    waiting = list(calls)
    try:
        while waiting:
            emit(ToolStart(call=waiting[0]))
            result = await _result(turn, waiting[0], control, emit)
            conversation.append(result)
            waiting.pop(0)
            emit(ToolEnd(result=result))
    finally:
        for call in waiting:
            conversation.append(_not_done(call, "The call was interrupted."))
    if control.cancel.is_set():
        raise Cancelled


async def _result(turn: Turn, call: ToolCall, control: Control, emit: Emit) -> ToolResult:
    if control.cancel.is_set():
        return _not_done(call, "Skipped: the user interrupted.")
    if control.steering:
        return _not_done(call, "Skipped: the user has sent new input.")
    if call.problem:
        return _not_done(call, f"The call was not run: {call.problem}")
    try:
        running = turn.run_tool(call, control.cancel, partial(_update, emit, call.id))
        return await unless_cancelled(running, control.cancel, grace=_SECONDS_FOR_A_TOOL_TO_STOP)
    except Cancelled:
        return _not_done(call, "The call was interrupted.")


def _update(emit: Emit, call_id: str, text: str) -> None:
    emit(ToolUpdate(call_id=call_id, text=text))


def _not_done(call: ToolCall, why: str) -> ToolResult:
    return ToolResult(call_id=call.id, name=call.name, text=why, is_error=True)
