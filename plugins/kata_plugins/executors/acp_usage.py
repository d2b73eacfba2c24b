"""Read what an ACP agent says that it has spent."""

from kata_plugins.executors.transcript import Event, Spending


def session_total(update: Event, earlier: Spending) -> Spending:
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
