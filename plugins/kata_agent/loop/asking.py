"""Get one whole reply from a model, retrying what is worth retrying."""

import asyncio
import math
from dataclasses import dataclass

from kata_agent.loop.control import unless_cancelled
from kata_agent.loop.events import Emit, Error, MessageDelta, MessageEnd, MessageStart, Spent, Status
from kata_agent.provider.calls import Failure, Request
from kata_agent.provider.messages import AssistantMessage
from kata_agent.provider.registry import Reply


@dataclass(frozen=True)
class Retries:
    count: int = 5
    first_wait: float = 1
    ceiling: float = 30
    #: There is no retry if the server asks for a longer wait than this.
    longest_wait: float = math.inf

    def wait(self, retry: int, asked_for: float | None) -> float:
        """It doubles up to the ceiling. A server that asks for longer gets it, even past that."""
        return max(min(self.first_wait * 2.0**retry, self.ceiling), asked_for or 0)


async def ask(request: Request, retries: Retries, emit: Emit, cancel: asyncio.Event) -> AssistantMessage:
    """Raises `Failure` or `Cancelled`. Nothing of a failed attempt is kept."""
    retry = 0
    while True:
        emit(MessageStart())
        try:
            message = await unless_cancelled(_stream(request, emit), cancel)
        except BaseException as error:
            emit(MessageEnd())
            if not isinstance(error, Failure):
                raise
            if error.usage and error.usage.total:
                emit(Spent(usage=error.usage))
            if not error.is_retryable or retry == retries.count or (error.retry_after or 0) > retries.longest_wait:
                raise
            wait = retries.wait(retry, error.retry_after)
            retry += 1
            emit(Error(message=str(error), fatal=False))
            emit(Status(status="retrying", detail=f"Retry {retry} of {retries.count} in {wait:g} s."))
        else:
            emit(MessageEnd(message=message))
            emit(Spent(usage=message.usage))
            return message
        await unless_cancelled(asyncio.sleep(wait), cancel)
        emit(Status(status="busy"))


async def _stream(request: Request, emit: Emit) -> AssistantMessage:
    async with Reply(request) as reply:
        async for event in reply:
            if event.kind in ("text-delta", "thinking-delta"):
                emit(MessageDelta(kind="text" if event.kind == "text-delta" else "thinking", text=event.text))
        return await reply.message()
