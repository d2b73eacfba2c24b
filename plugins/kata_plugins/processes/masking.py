"""Hide secrets in text that is about to be stored."""

import json
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from kata import hookimpl

_MASK = "[redacted]"
#: Masking a shorter value, such as `test` or `true`, would damage ordinary text.
_SHORTEST_SECRET = 8
_PLACEHOLDERS = frozenset({"changeme", "disabled", "password", "postgres", "undefined"})
#: No token shape matches more than this.
_LONGEST_TOKEN = 16 * 1024

#: These patterns are compiled on first use, since most commands mask nothing.
_SECRET_NAME = (
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY)S?(_|\d|$)"
    r"|(^|_)(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|WEBHOOK)(_\d+|_BASE|_BASE64|_B64)?$|_PWD$|WEBHOOK_URL$"
)
#: A setting about a secret, such as `TOKEN_URL` or `MAX_TOKENS`, and git's `GIT_CONFIG_KEY_0`.
_SETTING_NAME = (
    r"_(FILE|PATH|DIR|NAME|TYPE|(?<!WEBHOOK_)URL|URI|ENDPOINT|LIMIT|BUDGET|TTL|BACKEND|HELPER)$"
    r"|(^|_)(MAX|PUBLIC|CACHE)_(\w+_)?(TOKENS?|KEY)$|^GIT_CONFIG_KEY_"
)
_KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
_KEY_ENDS = r"-----END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
#: Each starts with fixed text, which makes the search many times quicker than one pattern for all.
_TOKEN_SHAPES = (
    r"gh[pousr]_[A-Za-z0-9]{30,255}",  # GitHub
    r"github_pat_\w{30,255}",
    r"glpat-[\w-]{20,255}",  # GitLab
    r"A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"GOCSPX-[\w-]{28}",
    r"sk-(?:[A-Za-z0-9]{32}|(?:ant|proj|svcacct|admin|or)-[\w-]{20})[\w-]{0,255}",  # OpenAI, Anthropic
    r"sk_(?:live|test)_[A-Za-z0-9]{16,255}",  # Stripe
    r"xox[a-z]-[A-Za-z0-9-]{10,255}",  # Slack
    r"xapp-\d-[A-Za-z0-9-]{10,255}",
    r"hooks\.slack\.com/services/[\w/]{20,255}",
    r"npm_[A-Za-z0-9]{36}",
    r"pypi-AgE[\w-]{50,1000}",
    r"hf_[A-Za-z0-9]{30,255}",  # Hugging Face
    r"eyJ[\w-]{8,2000}+\.eyJ[\w-]{8,10000}+\.[\w-]{0,2000}",  # JWT
)
#: What may come before a token: not a letter or a digit, unless it ends an escape such as `\n` or a colour code.
_TOKEN_START = r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[\d\[][mK])"
#: Of these, only the group is masked.
_MARKED_SECRETS = (
    r"://[^\s/:@\"]{0,255}:([^\s/\"]{1,1000})@",
    r"Bearer (?=[\w.~+/-]{0,100}\d)([\w.~+/=-]{20,4000})",
    r"uthorization: Basic ([A-Za-z0-9+/=]{8,4000})",
    r"(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY|SecretAccessKey)[\\\"' ]{0,4}[=:][\\\"' ]{0,4}([\w/+]{40})",
    # A whole private key, or else the lines of one that was cut short.
    rf"{_KEY_BEGINS}((?s:.{{1,14000}}?)(?={_KEY_ENDS})|(?:\s{{1,20}}[A-Za-z0-9+/=]{{20,80}}){{1,150}})",
)


class _Span(NamedTuple):
    """Where a secret is in a text."""

    #: Where the text that gives it away starts, such as the `://` before a password.
    sign: int
    start: int
    end: int


def mask_secrets(text: str) -> str:
    """Put `[redacted]` for well-known token shapes and for the values of secret-looking environment variables.

    Mask a text before you shorten it: part of a secret is not recognised.
    """
    return _masked(text, _secret_spans(text, _secret_values(os.environ)))


def known_secrets(text: str) -> list[str]:
    """Return the secrets of a well-known shape that a text holds, such as a GitHub token or a private key."""
    found = (text[span.start : span.end] for span in _secret_spans(text, set()))
    return [secret for secret in found if secret not in {_MASK, *_PLACEHOLDERS}]


@hookimpl
def kata_mask_secrets(text: str) -> str:
    return mask_secrets(text)


class StreamMasker:
    """Masks text that arrives in pieces, by holding back whatever may be the start of a secret."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._values = _secret_values(os.environ) | _secret_values(env)
        self._most_held = max([_LONGEST_TOKEN, *map(len, self._values)])
        self._held = ""

    def feed(self, piece: str) -> str:
        """The masked text that is now safe to store. An unfinished line or private key waits for its end."""
        text = self._held + piece
        cut = max(text.rfind("\n"), text.rfind("\r")) + 1
        cut = min(cut, _start_of_open_key(text))
        cut = max(cut, len(text) - self._most_held)
        spans = _secret_spans(text, self._values)
        for span in spans:
            if span.sign < cut < span.end:
                cut = span.end
        self._held = text[cut:]
        return _masked(text[:cut], [span for span in spans if span.sign < cut])

    def finish(self) -> str:
        text, self._held = self._held, ""
        return _masked(text, _secret_spans(text, self._values))


def _secret_values(env: Mapping[str, str]) -> set[str]:
    """Each line of each secret, also as JSON writes it."""
    lines = set(re.split(r",?\s+|,(?=\w+://)", env.get("KATA_NOTIFY_URLS", "")))
    for name, value in env.items():
        if re.search(_SECRET_NAME, name.upper()) and not re.search(_SETTING_NAME, name.upper()) and not _is_path(value):
            lines |= {line.strip() for line in value.splitlines()}
    lines = {line for line in lines - _PLACEHOLDERS if len(line) >= _SHORTEST_SECRET and not line.startswith("-----")}
    return lines | {json.dumps(line, ensure_ascii=only_ascii)[1:-1] for line in lines for only_ascii in (True, False)}


def _is_path(value: str) -> bool:
    """A random key may start with a slash too, so an absolute path must lead into a folder that exists."""
    if value.startswith(("./", "../", "~/")):
        return True
    top_folder = re.match(r"(/[^/]+|[A-Za-z]:)[/\\]", value)
    return top_folder is not None and os.path.isdir(top_folder[0])


def _start_of_open_key(text: str) -> int:
    """Where a private key that has not ended begins, or else the end of the text."""
    starts = [found.start() for found in re.finditer(_KEY_BEGINS, text)]
    return starts[-1] if starts and not re.search(_KEY_ENDS, text[starts[-1] :]) else len(text)


def _secret_spans(text: str, values: set[str]) -> list[_Span]:
    spans = []
    for value in values:
        for found in re.finditer(re.escape(value), text):
            spans.append(_Span(found.start(), found.start(), found.end()))
    for shape in _TOKEN_SHAPES:
        for found in re.finditer(shape, text):
            if re.compile(_TOKEN_START).match(text, found.start()):
                spans.append(_Span(found.start(), found.start(), found.end()))
    for shape in _MARKED_SECRETS:
        for found in re.finditer(shape, text):
            spans.append(_Span(found.start(), found.start(1), found.end(1)))
    return sorted(spans)


def _masked(text: str, spans: list[_Span]) -> str:
    parts, done = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= done:
            parts += [text[done : span.start], _MASK]
        done = max(done, span.end)
    return "".join(parts) + text[done:]
