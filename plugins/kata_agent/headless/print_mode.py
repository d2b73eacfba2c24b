"""`kata code -p`: one prompt in, the answer out."""

import asyncio
import json
import signal
from contextlib import suppress

from kata import Invocation, KataError, to_json
from kata_agent.assembly.agent import Agent
from kata_agent.assembly.launch import Launch
from kata_agent.loop.events import AgentEnd, Emit, Error, Event, Interrupt, Status, ToolEnd
from kata_agent.provider.messages import Usage

_INTERRUPTED = 130


def answer(kata: Invocation, launch: Launch, prompt: str, piped: str, *, as_events: bool) -> None:
    agent = launch.agent(_listener(kata, as_events))
    end = asyncio.run(_until_signalled(agent, launch.first_prompt(prompt), piped))
    session = agent.session
    if launch.after_step:
        kata.note(launch.after_step)

    result = {"sessionId": session.id, "model": agent.model.name, "ending": end.ending, "text": end.text}
    result_and_usage = {**result, "usage": _usage(agent.usage)}
    if as_events:
        _line(kata, {"type": "result", **result_and_usage})
    elif end.ending == "finished" or (end.text and not kata.json):
        kata.reply(result_and_usage, end.text)
    if end.ending != "finished":
        hint = f"Go on with `kata code -p PROMPT --resume {session.id}`."
        error = KataError(end.problem or end.ending, hint, code=f"agent-{end.ending}", **result_and_usage)
        error.exit_code = _INTERRUPTED if end.ending == "cancelled" else 1
        raise error


async def _until_signalled(agent: Agent, prompt: str, piped: str) -> AgentEnd:
    async with agent:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(RuntimeError):  # Only the main thread can handle signals.
                asyncio.get_running_loop().add_signal_handler(number, agent.control.send, Interrupt())
        return await agent.prompt(prompt, piped)


def _listener(kata: Invocation, as_events: bool) -> Emit:
    def listen(event: Event) -> None:
        if as_events:
            _line(kata, event.model_dump(mode="json", by_alias=True))
        elif isinstance(event, ToolEnd) and "refusedBy" in event.result.metadata:
            kata.note(f"warning: {event.result.name} was refused; --allow adds a rule. {event.result.text}")
        elif isinstance(event, Error) and not event.fatal:
            kata.note(f"warning: {event.message}")
        elif isinstance(event, Status) and event.detail:
            kata.note(event.detail)

    return listen


def _usage(usage: Usage) -> dict[str, object]:
    """An unknown cost is there as null, so that nobody takes it for zero."""
    return usage.model_dump(by_alias=True)


def _line(kata: Invocation, data: dict[str, object]) -> None:
    print(json.dumps(to_json(data)), file=kata.stdout, flush=True)
