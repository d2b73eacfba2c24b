"""What a model's name says about the requests that it accepts. A later version is taken to be like the latest."""

import re

from kata_agent.provider.calls import Api, Model

_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d{1,2})(?!\d))?")
_GPT = re.compile(r"gpt-(\d)(?:\.(\d+))?")
_ALWAYS_THINKING = re.compile(
    r"claude-(fable|mythos)|claude-(opus|sonnet)-(5[-.][5-9]\b|[6-9])"
    r"|\bo\d\b|gpt-5(?![.\d])|gpt-.*-(astra|cyber|pro)|gpt-6\.\d+-sol"
)


def api_of(model: Model) -> Api:
    return model.api or ("anthropic" if model.provider == "anthropic" else "chat")


def claude_version(model: Model) -> tuple[int, int] | None:
    return _version(_CLAUDE, model)


def can_stop_thinking(model: Model) -> bool:
    return not _ALWAYS_THINKING.search(model.id.lower())


def can_reason(model: Model) -> bool:
    version = _version(_GPT, model)
    return version is None or version >= (5, 0)


def needs_reasoning_back(model: Model) -> bool:
    """Whether a reply with calls is refused when it comes back without its reasoning."""
    return any(family in model.id.lower() for family in ("deepseek", "kimi"))


def binds_thinking(model: Model) -> bool:
    """Whether its thinking is valid only after the very system prompt, tools and messages that led to it."""
    if version := claude_version(model):
        return version >= (5, 1)
    # A gateway may serve Claude under any name.
    return api_of(model) == "anthropic" and not needs_reasoning_back(model)


def openai_effort(model: Model) -> str | None:
    """The nearest level that the model has, as OpenAI's two APIs name it."""
    if not can_reason(model):
        return None
    if model.effort == "none" and not can_stop_thinking(model):
        return "low"
    if model.effort != "max":
        return model.effort
    version = _version(_GPT, model) or (0, 0)
    if version >= (5, 6) or needs_reasoning_back(model):
        return "max"
    return "xhigh" if version >= (5, 2) else "high"


def _version(pattern: re.Pattern[str], model: Model) -> tuple[int, int] | None:
    found = pattern.search(model.id.lower())
    return (int(found[1]), int(found[2] or 0)) if found else None
