"""Work out what one attempt spent from an ACP agent's reports, some of which count the whole session."""

from typing import Annotated, Self

from pydantic import BaseModel, Field

from kata_plugins.executors.transcript import Event

_Tokens = Annotated[int, Field(ge=0, le=10**10)]


class Spending(BaseModel):
    """Tokens and US dollars. None stands for a figure that the agent does not report."""

    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None
    cost: float | None = Field(default=None, ge=0, le=10**10)

    def __or__(self, newer: Self) -> Self:
        return self.model_copy(update=newer.model_dump(exclude_none=True))

    def since(self, earlier: Self) -> Self:
        """Return what was spent after `earlier`. A total that has fallen was started again by the agent."""
        spent = {}
        for name, now in self.model_dump(exclude_none=True).items():
            before = getattr(earlier, name) or 0
            spent[name] = now - before if now >= before else now
        return self.model_validate(spent)


def session_totals(update: Event) -> Spending:
    """Read a `usage_update`. A cost in another currency, or in credits, is left out."""
    cost = update.get("cost") or {}
    dollars = cost["amount"] if cost.get("currency") == "USD" else None
    return tokens_in(update.get("cumulativeUsage")) | Spending(cost=dollars)


def tokens_in(usage: Event | None) -> Spending:
    """Count the protocol's tokens as kata does: with cache writes and thoughts, and without cache reads."""
    if not usage:
        return Spending()
    inputs, outputs = usage.get("inputTokens") or 0, usage.get("outputTokens") or 0
    if not inputs and not outputs:
        inputs = usage["totalTokens"]  # The parts are optional, and a budget must still see the whole.
    if usage["totalTokens"] > inputs + outputs:
        # Agents that follow an earlier draft of the protocol count these beside the input and the output.
        inputs += usage.get("cachedWriteTokens") or 0
        outputs += usage.get("thoughtTokens") or 0
    else:
        inputs -= usage.get("cachedReadTokens") or 0
    return Spending(input_tokens=inputs, output_tokens=outputs)
