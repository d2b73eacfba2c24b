"""Label what a server says went wrong."""

import json
import math
import re
import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from kata_agent.provider.calls import Failure
from kata_plugins.executors.api import seconds_to_reset

_OVERFLOW = re.compile(
    # Anthropic
    r"prompt (is )?too long|exceeds? context limit|request_too_large"
    # OpenAI
    r"|context_length_exceeded|maximum context length|exceeds the context window"
    # llama.cpp
    r"|exceed_context_size_error|exceeds the available context size|context size has been exceeded"
    # vLLM, which also uses OpenAI's wording
    r"|maximum model length|context length is only"
    # Gemini, xAI, Groq and Bedrock
    r"|input token count.{0,40} exceeds|maximum prompt length|reduce the length of the messages|input is too long"
    # OpenRouter, Together, LM Studio, LiteLLM and MiniMax
    r"|maximum allowed input length|(longer|greater) than the (model's )?context length|context window exceed"
    # Copilot, Kimi, z.ai, Qwen and DS4
    r"|prompt token count.{0,40} exceeds|model token limit|prompt exceeds max|range of input length"
    r"|configured context size",
    re.IGNORECASE,
)
_OUTPUT_LIMIT_KEY = re.compile(r"max_?(completion|output|new)?_?tokens", re.IGNORECASE)
#: An error inside a stream comes after a 200, so its type stands in for the status.
_STATUS_OF_TYPE = {
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}


def from_response(status: int, body: str, headers: Mapping[str, str]) -> Failure:
    try:
        data = json.loads(body)
    except ValueError:
        data = body.strip()
    wait = _retry_after(headers)
    failure = _label(status, _error_in(data), f"The model's server answered {status}", wait)
    # A server may overrule what its status suggests.
    should_retry = headers.get("x-should-retry")
    if should_retry == "true" and failure.kind in ("auth", "other"):
        return Failure("server", str(failure), retry_after=wait)
    if should_retry == "false" and failure.is_retryable:
        return Failure("other", str(failure))
    return failure


def from_event(data: dict[str, Any]) -> Failure:
    error = _error_in(data)
    code = error.get("code")
    named = _STATUS_OF_TYPE.get(str(code)) or _STATUS_OF_TYPE.get(str(error.get("type")), 0)
    return _label(code if isinstance(code, int) else named, error, "The model's server broke off its reply", None)


def blames_output_limit(failure: Failure, limit: int) -> bool:
    """Whether the server refused a request for allowing too long a reply."""
    text = str(failure)
    if failure.kind == "overflow":
        # Some servers count the limit against the window, and quote it.
        return bool(re.search(rf"\b{limit} in the (completion|output)|too large: {limit}\b|\+ {limit} >", text))
    return failure.kind == "other" and bool(_OUTPUT_LIMIT_KEY.search(text)) and "Unsupported parameter" not in text


def _error_in(data: Any) -> dict[str, Any]:
    if isinstance(data, list) and data:
        # Gemini wraps its error in a list.
        data = data[0]
    error = data.get("error", data) if isinstance(data, dict) else data
    return error if isinstance(error, dict) else {"message": str(error)}


def _label(status: int, error: dict[str, Any], lead: str, retry_after: float | None) -> Failure:
    whole = json.dumps(error)
    message = f"{lead}: {error.get('message', whole) or 'it gave no reason'}"
    if status in (401, 403):
        return Failure("auth", message)
    if status == 429:
        # Gemini sends no header, and states the wait in its error. So does an error inside a stream.
        if retry_after is None:
            retry_after = seconds_to_reset(whole, datetime.now()) or None
        # OpenAI uses this status for an account with no credit too, which no wait will mend.
        return Failure("other" if "insufficient_quota" in whole else "rate-limit", message, retry_after=retry_after)
    if status == 413 or _OVERFLOW.search(whole):
        return Failure("overflow", message)
    if status == 408:
        return Failure("network", message, retry_after=retry_after)
    # The vendors answer 409 when they time out waiting for a lock of their own.
    if status == 409 or 500 <= status < 600:
        return Failure("overloaded" if status == 529 else "server", message, retry_after=retry_after)
    return Failure("other", message)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            seconds = float(value) / per_second
        except ValueError:
            date = parsedate_tz(value)
            if date is None or date[0] > 9999:
                continue
            seconds = mktime_tz(date) - time.time()
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
