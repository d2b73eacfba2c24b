"""Call a model through the API that it speaks."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any, Protocol, Self

from kata_agent.provider import anthropic, openai, quirks, responses, transport
from kata_agent.provider.calls import Api, Failure, Request, StreamEvent
from kata_agent.provider.draft import Draft
from kata_agent.provider.history import prompt_digest
from kata_agent.provider.keys import redact
from kata_agent.provider.messages import AssistantMessage

_LONGEST_FAILURE = 2000


class Provider(Protocol):
    def url(self, base: str) -> str: ...
    def headers(self, key: str | None) -> dict[str, str]: ...
    def body(self, request: Request) -> dict[str, Any]: ...
    def read(self, data: str, draft: Draft) -> Iterator[StreamEvent]: ...


APIS: dict[Api, Provider] = {"anthropic": anthropic, "chat": openai, "responses": responses}


class Reply:
    """One call to a model. Its events end with `done` or `error`, and leaving the block hangs up."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._provider = APIS[quirks.api_of(request.model)]
        self._outcome: AssistantMessage | Failure | None = None
        self._events = self._stream()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._events.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> StreamEvent:
        return await anext(self._events)

    async def message(self) -> AssistantMessage:
        """Read whatever is left of the stream. Raises `Failure`."""
        async for _ in self:
            pass
        if isinstance(self._outcome, AssistantMessage):
            return self._outcome
        raise self._outcome or Failure("other", "The call was abandoned before the reply was complete.")

    async def _stream(self) -> AsyncGenerator[StreamEvent, None]:
        provider, endpoint = self._provider, self._request.endpoint
        draft = Draft(self._request.model)
        base, mark, query = endpoint.base_url.partition("?")
        url = provider.url(base) + mark + query
        headers = provider.headers(endpoint.key) | {name.lower(): value for name, value in endpoint.headers.items()}
        body = {**provider.body(self._request), **endpoint.extra_body}
        yield StreamEvent("start")
        try:
            stream = transport.events(url, headers, body, endpoint.silence_limit)
            async with aclosing(stream):
                async for data in stream:
                    for event in self._read(data, draft):
                        yield event
                    if draft.is_closed:
                        break
            message = draft.message().model_copy(update={"prompt_digest": prompt_digest(self._request)})
        except Failure as failure:
            # Shortened last, or part of a key could be left at the cut.
            text = redact(str(failure), endpoint.key)[:_LONGEST_FAILURE]
            usage = draft.usage if draft.counts.total else None
            self._outcome = Failure(failure.kind, text, retry_after=failure.retry_after, usage=usage)
            yield StreamEvent("error", failure=self._outcome)
            return
        self._outcome = message
        for event in draft.end_prose():
            yield event
        for call in message.calls:
            yield StreamEvent("tool-call-end", call=call)
        yield StreamEvent("usage", usage=message.usage)
        yield StreamEvent("done", message=message)

    def _read(self, data: str, draft: Draft) -> list[StreamEvent]:
        try:
            return list(self._provider.read(data, draft))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Failure("other", f"The model's server sent an event that can't be read: {data}") from None
