"""Replacing the older part of a conversation with a summary."""

from collections.abc import Awaitable, Callable, Sequence

from kata_agent.provider.calls import Failure
from kata_agent.provider.messages import AssistantMessage, Message, ToolResult, UserMessage
from kata_agent.sessions.entries import Compaction, MessageEntry
from kata_agent.sessions.history import History, shortened
from kata_agent.sessions.limits import CHARS_PER_TOKEN, Limits, chars_in, tokens_in
from kata_agent.sessions.session import Session
from kata_agent.sessions.summary_prompt import SYSTEM, summary_prompt

#: Takes a system prompt and one user text.
Summarise = Callable[[str, str], Awaitable[str]]

#: A smaller gain would be used up at once, and the next turn would compact again.
_LEAST_GAIN = 0.1
_SHORTEST_RESULT = 200
#: Fewer than in the estimate, because a request for a summary that overflows is wasted.
_BYTES_PER_TOKEN = 3


async def compact(session: Session, limits: Limits, summarise: Summarise, *, overflowed: bool = False) -> bool:
    """Whether the context got shorter. If not, nothing was written.

    `overflowed` says that the provider refused the context, so the estimate is too low.
    """
    history = History.of(session.branch_entries())
    entries, earlier = history.entries, history.compaction
    before = chars_in(history.context())
    target = before * (1 - _LEAST_GAIN)
    keep = limits.keep * CHARS_PER_TOKEN
    room = limits.threshold * _BYTES_PER_TOKEN - len(SYSTEM)
    if overflowed:
        keep, room = min(keep // 2, before // 4), room // 2

    cut = _cut(entries, keep)
    older = [entry.message for entry in entries[:cut]]
    result_limit = _result_limit(entries[cut:], keep)
    if earlier and earlier.result_limit and cut < len(history.kept):
        # What was shortened once must not grow back.
        result_limit = min(result_limit or earlier.result_limit, earlier.result_limit)
    kept = shortened(entries[cut:], result_limit)
    if not entries or chars_in(entry.message for entry in kept) + len(earlier.summary if earlier else "") > target:
        return False
    attempt = (earlier.id if earlier else None, entries[-1].id, cut, result_limit)
    if attempt in session.useless_compactions:
        return False

    summary = earlier.summary if earlier else None
    if older:
        summary = await _summary(summarise, summary, older, room)
    compaction = Compaction(
        summary=summary or "",
        first_kept_id=kept[0].id if kept else None,
        tokens_before=tokens_in(history),
        read=_files("read", earlier.read if earlier else [], older),
        changed=_files("changed", earlier.changed if earlier else [], older),
        result_limit=result_limit,
    )
    if (older and not summary) or chars_in(History(compaction, kept, []).context()) > target:
        session.useless_compactions.add(attempt)
        return False
    session.add(compaction)
    return True


def _cut(entries: Sequence[MessageEntry], keep: int) -> int:
    """The index of the first entry to keep, which is never a tool result."""
    cut, size = len(entries), 0
    for at in reversed(range(len(entries))):
        message = entries[at].message
        size += chars_in([message])
        # An empty reply is never sent, so results after it still belong to the call before it.
        if isinstance(message, ToolResult) or (isinstance(message, AssistantMessage) and not message.content):
            continue
        if size > keep:
            # The last exchange stays, as its results can be shortened and a prompt must reach the model as written.
            if cut == len(entries) and (isinstance(message, UserMessage) or chars_in([message]) <= keep):
                return at
            break
        cut = at
    return cut


def _result_limit(kept: Sequence[MessageEntry], keep: int) -> int | None:
    """The greatest length of a result that lets `kept` fit; None if they all fit whole."""
    messages = [entry.message for entry in kept]
    sizes = sorted(len(message.text) for message in messages if isinstance(message, ToolResult))
    room = keep - (chars_in(messages) - sum(sizes))
    for at, size in enumerate(sizes):
        share = room // (len(sizes) - at)
        if size > share:
            return max(share, _SHORTEST_RESULT)
        room -= size
    return None


async def _summary(summarise: Summarise, earlier: str | None, messages: Sequence[Message], room: int) -> str:
    retries = 2
    while True:
        text = summary_prompt(earlier, messages, room)
        try:
            return (await summarise(SYSTEM, text)).strip()
        except Failure as failure:
            # The real window may be smaller than the configured one.
            if failure.kind != "overflow" or not retries:
                raise
            retries, room = retries - 1, min(room, len(text)) // 2


def _files(key: str, known: Sequence[str], messages: Sequence[Message]) -> list[str]:
    """Without repeats, the most recently used last."""
    paths = list(known)
    for message in messages:
        if isinstance(message, ToolResult):
            found = message.metadata.get(key) or []
            paths += [found] if isinstance(found, str) else map(str, found)
    return list(dict.fromkeys(reversed(paths)))[::-1]
