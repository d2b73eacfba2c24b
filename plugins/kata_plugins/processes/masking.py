"""Hide secrets in text that is about to be stored."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kata_plugins.processes.secret_values import PLACEHOLDERS, secret_values

_MASK = "[redacted]"
#: A shorter value that is made of letters and digits is masked only as a whole word, since a hash may hold it too.
_SHORTEST_INSIDE_A_WORD = 12
#: No token shape matches more than this.
_LONGEST_TOKEN = 16 * 1024

_KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
_KEY_ENDS = r"-----END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
_AWS_SECRET = r"[\\\"' ]{0,4}[=:][\\\"' ]{0,4}([\w/+]{40})"
#: Each is a fixed text and the pattern that it starts. A pattern is compiled only for a text that has its start.
_TOKEN_SHAPES = (
    ("gh", r"[pousr]_[A-Za-z0-9]{30,255}"),  # GitHub
    ("github_pat_", r"\w{30,255}"),
    ("glpat-", r"[\w-]{20,255}"),  # GitLab
    ("AKIA", r"[A-Z0-9]{16}(?![A-Z0-9])"),  # AWS
    ("ASIA", r"[A-Z0-9]{16}(?![A-Z0-9])"),
    ("AIza", r"[\w-]{35}"),  # Google
    ("GOCSPX-", r"[\w-]{28}"),
    ("sk-", r"(?:[A-Za-z0-9]{32}|(?:ant|proj|svcacct|admin|or)-[\w-]{20})[\w-]{0,255}"),  # OpenAI, Anthropic
    ("sk_", r"(?:live|test)_[A-Za-z0-9]{16,255}"),  # Stripe
    ("xox", r"[a-z]-[A-Za-z0-9-]{10,255}"),  # Slack
    ("xapp-", r"\d-[A-Za-z0-9-]{10,255}"),
    ("hooks.slack.com/services/", r"[\w/]{20,255}"),
    ("npm_", r"[A-Za-z0-9]{36}"),
    ("pypi-AgE", r"[\w-]{50,1000}"),
    ("hf_", r"[A-Za-z0-9]{30,255}"),  # Hugging Face
    ("eyJ", r"[\w-]{8,2000}+\.eyJ[\w-]{8,10000}+\.[\w-]{0,2000}"),  # JWT
)
#: What may come before a token: not a letter or a digit, unless it ends an escape such as `\n` or a colour code.
_TOKEN_START = r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[\d\[][mK])"
#: Each is a text that gives a secret away, and a pattern of which only the group is masked.
_MARKED_SECRETS = (
    ("://", r"://[^\s/:@\"]{0,255}:([^\s/\"]{1,1000})@"),
    ("Bearer ", r"Bearer (?=[\w.~+/-]{0,100}\d)([\w.~+/=-]{20,4000})"),
    ("Basic ", r"uthorization: Basic ([A-Za-z0-9+/=]{8,4000})"),
    ("aws_secret_access_key", rf"aws_secret_access_key{_AWS_SECRET}"),
    ("AWS_SECRET_ACCESS_KEY", rf"AWS_SECRET_ACCESS_KEY{_AWS_SECRET}"),
    ("SecretAccessKey", rf"SecretAccessKey{_AWS_SECRET}"),
    # A whole private key, or else the lines of one that has lost its end, or its start.
    (
        "PRIVATE KEY",
        rf"{_KEY_BEGINS}((?s:.{{1,14000}}?)(?={_KEY_ENDS})|(?:\s{{1,20}}[A-Za-z0-9+/=]{{20,80}}){{1,150}})",
    ),
    ("PRIVATE KEY", rf"\A(\s{{0,20}}(?:[A-Za-z0-9+/=]{{1,80}}+\s{{1,20}}+){{1,200}})(?={_KEY_ENDS})"),
)


class _Span(NamedTuple):
    """Where a secret is in a text."""

    #: Where the text that gives it away starts, such as the `://` before a password.
    sign: int
    start: int
    end: int


def mask_secrets(text: str, folders: Iterable[Path] = ()) -> str:
    """Put `[redacted]` for well-known token shapes and for the values of secret-looking environment variables.

    The secrets in the `.env` files of `folders` are masked too. Mask a text before you shorten it: part of a secret is
    not recognised.
    """
    return _masked(text, _secret_spans(text, secret_values({}, folders)))


def known_secrets(text: str) -> list[str]:
    """Return the secrets of a well-known shape that a text holds, such as a GitHub token or a private key."""
    found = (text[span.start : span.end] for span in _secret_spans(text, set()))
    return [secret for secret in found if secret != _MASK]


class StreamMasker:
    """Masks text that arrives in pieces, by holding back whatever may be the start of a secret."""

    def __init__(self, env: Mapping[str, str], folder: Path | None = None) -> None:
        """`env` and `folder` are those of the program that prints the text."""
        self._env = env
        # A gate's command or a worker may read the `.env` of the main checkout, which holds `KATA_DIR`.
        self._folders = [folder] if folder else []
        self._folders += [Path(env["KATA_DIR"]).parent] if env.get("KATA_DIR") else []
        self._held = ""

    @cached_property
    def _values(self) -> set[str]:
        return secret_values(self._env, self._folders)

    def feed(self, piece: str) -> str:
        """Return the masked text that is now safe to store. An unfinished line or private key waits for its end."""
        text = self._held + piece
        if not text:
            return text
        cut = max(text.rfind("\n"), text.rfind("\r")) + 1
        cut = min(cut, _start_of_open_key(text))
        cut = max(cut, len(text) - max([_LONGEST_TOKEN, *map(len, self._values)]))
        spans = _secret_spans(text, self._values)
        for span in spans:
            if span.sign < cut < span.end:
                cut = span.end
        self._held = text[cut:]
        return _masked(text[:cut], [span for span in spans if span.sign < cut])

    def finish(self) -> str:
        text, self._held = self._held, ""
        return text and _masked(text, _secret_spans(text, self._values))


def _start_of_open_key(text: str) -> int:
    """Return where a private key that has not ended begins, or else the end of the text."""
    starts = [found.start() for found in re.finditer(_KEY_BEGINS, text)]
    return starts[-1] if starts and not re.search(_KEY_ENDS, text[starts[-1] :]) else len(text)


def _secret_spans(text: str, values: set[str]) -> list[_Span]:
    spans = [span for value in values if value in text for span in _spans_of_value(text, value)]
    for start, rest in _TOKEN_SHAPES:
        for found in re.finditer(re.escape(start) + rest, text) if start in text else ():
            if _starts_a_word(text, found.start()):
                spans.append(_Span(found.start(), found.start(), found.end()))
    for sign, shape in _MARKED_SECRETS:
        for found in re.finditer(shape, text) if sign in text else ():
            spans += _spans_of_group(text, found)
    return sorted(spans)


def _spans_of_value(text: str, value: str) -> Iterator[_Span]:
    must_be_whole = value.isalnum() and len(value) < _SHORTEST_INSIDE_A_WORD
    for found in re.finditer(re.escape(value), text):
        start, end = found.span()
        if not must_be_whole or (_starts_a_word(text, start) and not text[end : end + 1].isalnum()):
            yield _Span(start, start, end)


def _spans_of_group(text: str, found: re.Match[str]) -> list[_Span]:
    secret = found[1]
    if secret.lower() in PLACEHOLDERS or re.fullmatch(r"\$[A-Z_]+|\$?\{\w+\}", secret):
        return []
    if '"' in secret:  # The lines of a key are separate strings, in JSON or in code, and its syntax has to stay.
        lines = re.compile(r"(?<!\\)[A-Za-z0-9+/=]{20,}").finditer(text, *found.span(1))
        return [_Span(found.start(), *line.span()) for line in lines]
    return [_Span(found.start(), *found.span(1))]


def _starts_a_word(text: str, position: int) -> bool:
    return re.compile(_TOKEN_START).match(text, position) is not None


def _masked(text: str, spans: list[_Span]) -> str:
    parts, done = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= done:
            before = text[done : span.start]
            is_json_number = text[span.start : span.end].isdigit() and before.endswith(('":', '": '))
            parts += [before, f'"{_MASK}"' if is_json_number else _MASK]
        done = max(done, span.end)
    return "".join(parts) + text[done:]
