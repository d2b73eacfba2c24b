"""Settle which model an agent talks to, and where."""

from dataclasses import replace
from typing import NamedTuple

from kata import InvalidInput
from kata_agent.config import AgentConfig
from kata_agent.provider.calls import Effort, Endpoint, Model
from kata_agent.provider.endpoints import endpoint_for, split_name


class Connection(NamedTuple):
    model: Model
    endpoint: Endpoint


def connect(config: AgentConfig, name: str | None, effort: Effort | None = None) -> Connection:
    if not name:
        hint = "Give --model anthropic/NAME or openai/NAME, or set `model` in agent.json."
        raise InvalidInput("No model was chosen.", hint)
    provider, model_id = split_name(name)
    settings = config.provider(provider)
    endpoint = endpoint_for(provider, base_url=settings.base_url, silence_limit=settings.silence_limit)
    return Connection(replace(config.model_record(provider, model_id), effort=effort), endpoint)
