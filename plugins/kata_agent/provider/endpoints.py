"""Settle a provider's address, key and API."""

import ipaddress
import os
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from kata import InvalidInput, KataError
from kata_agent.provider.calls import Api, Endpoint
from kata_agent.provider.keys import VARIABLE_IN_HEADER

#: The providers that need no config.
_ADDRESSES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_LOCAL_SUFFIXES = (".localhost", ".local", ".lan", ".internal", ".home.arpa")


def split_name(name: str, configured: Iterable[str] = ()) -> tuple[str, str]:
    """The provider and the model's id, which may hold slashes of its own."""
    provider, _, model = name.partition("/")
    providers = dict.fromkeys([*_ADDRESSES, *configured])
    if provider not in providers or not model.strip():
        forms = " or ".join(f"{known}/NAME" for known in providers)
        hint = f"Write it as {forms}, or add a provider under `providers` in agent.json."
        raise InvalidInput(f"'{name}' does not name a model.", hint)
    return provider, model


def endpoint_for(
    provider: str,
    *,
    base_url: str | None = None,
    key_variable: str | None = None,
    headers: Mapping[str, str] | None = None,
    silence_limit: float = Endpoint.silence_limit,
) -> Endpoint:
    """Only a built-in provider reads variables that its config doesn't name, so no other gets a vendor's key."""
    base = _base_url(provider, base_url)
    sent = {name.lower(): _fill_in(value, provider) for name, value in (headers or {}).items()}
    key = _required_key(key_variable, provider) if key_variable else None
    if key is None and provider in _ADDRESSES:
        key = _key(f"{provider.upper()}_API_KEY")
        token = _key("ANTHROPIC_AUTH_TOKEN") if provider == "anthropic" and key is None else None
        if token:
            sent.setdefault("authorization", f"Bearer {token}")
        has_key = key or "authorization" in sent or "x-api-key" in sent
        if not has_key and _host(base) == _host(_ADDRESSES[provider]):
            raise KataError(
                f"{provider.upper()}_API_KEY is not set.",
                f"Set it to your key, or set {provider.upper()}_BASE_URL to the address of a server that needs none.",
                code="no-api-key",
            )
    return Endpoint(base, key, silence_limit, sent)


def default_api(provider: str, base_url: str) -> Api:
    host = _host(base_url)
    if provider == "anthropic" or host == "api.anthropic.com":
        return "anthropic"
    # OpenAI's regional addresses, such as eu.api.openai.com, count too.
    return "responses" if f".{host}".endswith(".api.openai.com") else "chat"


def is_loopback(url: str) -> bool:
    host = _host(url)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def is_local(url: str) -> bool:
    """Whether it is on this machine or a private network, going by its name alone."""
    host = _host(url)
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _base_url(provider: str, given: str | None) -> str:
    hint = f"Check providers.{provider}.baseUrl in agent.json."
    if not given and provider in _ADDRESSES:
        variable = f"{provider.upper()}_BASE_URL"
        given, hint = os.environ.get(variable, "").strip() or _ADDRESSES[provider], f"Check {variable}."
    if not given:
        raise InvalidInput(f"The provider {provider} has no base URL.", hint)
    if not _is_address(given):
        raise InvalidInput(f"The base URL for {provider} is not an http:// or https:// address.", hint)
    return given.rstrip("/")


def _is_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False


def _fill_in(header: str, provider: str) -> str:
    return VARIABLE_IN_HEADER.sub(lambda match: _required_key(match[1], provider), header).strip()


def _required_key(variable: str, provider: str) -> str:
    key = _key(variable)
    if key is None:
        raise KataError(f"{variable} is not set.", f"Set it to your key for {provider}.", code="no-api-key")
    return key


def _key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput(f"{variable} holds a character that no key has.", "Copy the key again.")
    return key or None
