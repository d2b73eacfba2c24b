"""Look up a hosted model's limits and prices, in genai-prices and at its provider."""

import hashlib
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlsplit

from platformdirs import user_cache_path
from pydantic import PositiveInt

from kata import replace_file
from kata_agent.provider import anthropic, openai
from kata_agent.provider.calls import Api, Endpoint, Prices
from kata_agent.provider.messages import Record

_SECONDS_CACHED = 24 * 60 * 60
_SECONDS_TO_ANSWER = 3
_USUAL_WINDOW = 128_000
_USUAL_OUTPUT = 32_000
#: The whole output limit is kept free in the window, and some providers hold credit for all of it.
_LARGEST_OUTPUT = 64_000


class Listing(Record):
    """What is published about a hosted model."""

    window: PositiveInt | None = None
    output_limit: PositiveInt | None = None
    prices: Prices | None = None

    def limits(self, configured_window: int | None) -> tuple[int, int]:
        """The window and the output limit, with a guess for whichever is not known."""
        window = configured_window or self.window or _USUAL_WINDOW
        # Models that are listed with a window of 128K, such as GPT-4o, often refuse more than 16K of output.
        is_small = self.window is not None and self.window <= 131_072
        output_limit = self.output_limit or (16_384 if is_small else _USUAL_OUTPUT)
        return window, max(min(output_limit, _LARGEST_OUTPUT, window // 4), 1)


def look_up(model_id: str, api: Api, endpoint: Endpoint) -> Listing:
    """Cached for a day, since each source would slow every start."""
    name = hashlib.sha256(ascii((endpoint.base_url, api, model_id)).encode()).hexdigest()
    cache = user_cache_path("kata", appauthor=False) / "models" / f"{name}.json"
    with suppress(OSError, ValueError):
        if time.time() - cache.stat().st_mtime < _SECONDS_CACHED:
            return Listing.model_validate_json(cache.read_bytes())
    bundled = _from_genai_prices(model_id, endpoint.base_url)
    served = _from_provider(model_id, api, endpoint)
    listing = Listing(window=served.window or bundled.window, output_limit=served.output_limit, prices=bundled.prices)
    with suppress(OSError):
        replace_file(cache, listing.model_dump_json().encode())
    return listing


def _from_genai_prices(model_id: str, base_url: str) -> Listing:
    """Reads the data that the package ships. It fetches newer data only when told to."""
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    snapshot = get_snapshot()
    try:
        _, model = snapshot.find_provider_model(model_id, None, None, base_url)
    except LookupError:
        # Behind a gateway a model has the same window, but perhaps other prices.
        with suppress(LookupError):
            return Listing(window=snapshot.find_provider_model(model_id, None, None, None)[1].context_window)
        return Listing()
    listed = model.get_prices(datetime.now(UTC))
    prices: dict[str, float] = {}
    for kind in ("input", "output", "cache_read", "cache_write"):
        price = getattr(listed, f"{kind}_mtok", None)
        if price is not None:
            prices[kind] = float(price.base if isinstance(price, TieredPrices) else price)
    is_priced = "input" in prices and "output" in prices
    return Listing(window=model.context_window, prices=Prices(**prices) if is_priced else None)


def _from_provider(model_id: str, api: Api, endpoint: Endpoint) -> Listing:
    """Many servers have no models endpoint, so any fault only means that nothing is learnt."""
    with suppress(Exception):
        if api == "anthropic":
            headers = anthropic.headers(endpoint.key)
            model = _get(endpoint, f"/models/{quote(model_id, safe='')}", headers, version="/v1")
            return Listing(window=model.get("max_input_tokens"), output_limit=model.get("max_tokens"))
        if api == "chat":
            headers = openai.headers(endpoint.key)
            model = {each["id"]: each for each in _get(endpoint, "/models", headers)["data"]}[model_id]
            # OpenRouter's fields, and vLLM's `max_model_len`.
            return Listing(
                window=model.get("context_length") or model.get("max_model_len"),
                output_limit=(model.get("top_provider") or {}).get("max_completion_tokens"),
            )
    return Listing()


def _get(endpoint: Endpoint, path: str, headers: dict[str, str], version: str = "") -> Any:
    """Follows no redirect, so the key stays with its provider."""
    import httpx2

    base = urlsplit(endpoint.base_url)
    prefix = base.path.rstrip("/").removesuffix(version) + version or "/v1"
    url = base._replace(path=prefix + path).geturl()
    response = httpx2.get(url, headers={**headers, **endpoint.headers}, timeout=_SECONDS_TO_ANSWER)
    return response.raise_for_status().json()
