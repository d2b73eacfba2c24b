"""Settle a provider's address and key."""

import os
from urllib.parse import urlsplit

from kata import InvalidInput, KataError
from kata_agent.provider.calls import Endpoint

_ADDRESSES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}


def split_name(name: str) -> tuple[str, str]:
    """The provider and the model's id, which may hold slashes of its own."""
    provider, _, model = name.partition("/")
    if provider not in _ADDRESSES or not model.strip():
        forms = " or ".join(f"{known}/NAME" for known in _ADDRESSES)
        raise InvalidInput(f"'{name}' does not name a model.", f"Write it as {forms}.")
    return provider, model


def endpoint_for(provider: str, *, base_url: str | None = None, silence_limit: float = 300) -> Endpoint:
    own = _ADDRESSES[provider]
    key_variable, url_variable = f"{provider.upper()}_API_KEY", f"{provider.upper()}_BASE_URL"
    base = (base_url or os.environ.get(url_variable, "").strip() or own).rstrip("/")
    key = os.environ.get(key_variable, "").strip() or None
    if not _is_address(base):
        raise InvalidInput(
            f"The base URL for {provider} is not an http:// or https:// address.",
            f"Check {url_variable} and the configuration.",
        )
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidInput(f"{key_variable} holds a character that no key has.", "Copy the key again.")
    if key is None and urlsplit(base).hostname == urlsplit(own).hostname:
        raise KataError(
            f"{key_variable} is not set.",
            f"Set it to your key, or set {url_variable} to the address of a server that needs none.",
            code="no-api-key",
        )
    return Endpoint(base, key, silence_limit)


def _is_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
