"""Settle which model an agent talks to, and where."""

from dataclasses import replace
from typing import NamedTuple

from kata import InvalidInput
from kata_agent.config import AgentConfig
from kata_agent.provider.calls import Effort, Endpoint, Model
from kata_agent.provider.catalog import look_up
from kata_agent.provider.endpoints import default_api, endpoint_for, is_local, split_name


class Connection(NamedTuple):
    model: Model
    endpoint: Endpoint


def connect(config: AgentConfig, name: str | None, effort: Effort | None = None) -> Connection:
    if not name:
        hint = "Give --model anthropic/NAME or openai/NAME, or set `model` in agent.json."
        raise InvalidInput("No model was chosen.", hint)
    provider, model_id = split_name(name, config.providers)
    settings = config.provider(provider)
    endpoint = endpoint_for(
        provider,
        base_url=settings.base_url,
        key_variable=settings.key_variable,
        headers=settings.headers,
        silence_limit=settings.silence_limit,
    )
    api = settings.api or default_api(provider, endpoint.base_url)
    # A local server may run a well-known model with a far smaller window, and charges nothing.
    listing = None if is_local(endpoint.base_url) else look_up(model_id, api, endpoint)
    model = replace(config.model_record(provider, model_id, listing), api=api, effort=effort or config.effort)
    return Connection(model, replace(endpoint, extra_body=settings.extra_body))
