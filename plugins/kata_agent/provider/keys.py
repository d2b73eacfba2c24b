"""Keep providers' keys out of text and out of other programs' environments."""

import os
import re
from collections.abc import Mapping

VARIABLE_IN_HEADER = re.compile(r"\$\{(\w+)\}")
_SECRET_HEADER = re.compile(r"authorization|(key|token|secret)$", re.IGNORECASE)
#: `protect` adds to both of these, and nothing is taken out: a key is still a key after its provider is removed.
_variables = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_ADMIN_KEY", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY"}
_written_keys: set[str] = set()
#: Local servers are given placeholders such as `none`, and removing those would damage ordinary text.
_SHORTEST_SECRET = 8


def protect(key_variable: str | None, headers: Mapping[str, str]) -> None:
    """Treat a configured provider's keys like the built-in providers' from now on."""
    if key_variable:
        _variables.add(key_variable)
    for name, value in headers.items():
        variables = VARIABLE_IN_HEADER.findall(value)
        _variables.update(variables)
        if not variables and _SECRET_HEADER.search(name):
            # The last word leaves out a scheme such as `Bearer`.
            _written_keys.update(value.split()[-1:])


def without_keys(env: Mapping[str, str]) -> dict[str, str]:
    """Also drops a variable of any other name that holds a copy of a key."""
    secrets = _secrets(*(source.get(name) for source in (env, os.environ) for name in _variables))
    return {
        name: value
        for name, value in env.items()
        if name not in _variables and not any(secret in value for secret in secrets)
    }


def redact(text: str, *others: str | None) -> str:
    """Remove the values of the keys in the environment, and of any others given."""
    for secret in _secrets(*others, *(os.environ.get(name) for name in _variables)):
        text = text.replace(secret, "[redacted]")
    return text


def _secrets(*values: str | None) -> list[str]:
    """Longest first, since one may contain another."""
    stripped = {value.strip() for value in (*values, *_written_keys) if value}
    return sorted((value for value in stripped if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)
