"""Tell a fault of the environment from a failure of the work, by what a program said as it failed."""

import re
from dataclasses import dataclass
from datetime import datetime

from kata_plugins.executors.api import WorkReport
from kata_plugins.executors.resets import seconds_to_reset


@dataclass(frozen=True)
class Fault:
    """A failure of the environment."""

    #: A sentence that names the cause.
    cause: str
    #: None if waiting is not known to help.
    retry_after: float | None = None


def failure(problem: str, fault: Fault | None, *, fatal: bool = False) -> WorkReport:
    """Return the report of a failed attempt. Without a fault the work is to blame, unless `fatal` says otherwise."""
    if fault is None:
        return WorkReport(problem=problem, fatal=fatal)
    return WorkReport(
        problem=f"{fault.cause} {problem}", fatal=fault.retry_after is None, retry_after=fault.retry_after
    )


_CUT_STREAM = Fault("The model's stream keeps being cut short.")
OUTAGE = Fault("The model's server is down or can't be reached.")
_REFUSED_KEY = Fault("The API key or login is missing or was refused.")
_NO_CREDIT = Fault("The account has no credit left.")
_NO_MODEL = Fault("The model is not available.")
_BAD_SETUP = Fault("The program refuses its flags, its config or this folder.")
_MISSING_PROGRAM = Fault("A program that it needs was not found.")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


_STATUS = re.compile(r"""(?:^|status(?: ?code)?\W{1,3}|error(?: code)?:? |http\S* |"code\\?": ?)([45]\d\d)\b""", re.I)
#: OpenAI sends this with the status of a rate limit, but waiting does not help.
_CREDIT = _any_of(
    "insufficient[_ ](quota|credits|balance)",
    "credit balance is too low",
    "^quota exceeded. check your",
    "out of usage credits|usage credits required",
)
_LIMIT = _any_of(
    r"\b(rate|usage|session|weekly|daily|\d+-hour)[ _-]limit[ _](reached|exceeded|error|has been reached)",
    r"(hit|reached|exceeded|exhausted) your [\w ]{0,30}(limit|quota|capacity)",
    "out of extra usage|too many requests|resource_exhausted|quota exceeded|RateLimitError",
)
_PHRASES = {
    _REFUSED_KEY: _any_of(
        r"(invalid|incorrect|missing|no)[ _](x-)?api[ _-]key|api[ _]key (is )?(not valid|invalid|missing|expired)",
        r"authentication[_ ]?(error|failed)|unauthorized|not logged in|run /login|set an auth method",
        r"token (has expired|could not be refreshed)|missing environment variable|must specify the \w+_API_KEY",
        "failed to authenticate|(session|login) expired|token revoked|organization has (been )?disabled",
    ),
    _NO_MODEL: _any_of("model[_ ]?not[_ ]?found"),
    _CUT_STREAM: _any_of(
        r"stream (disconnected|closed|ended)|^terminated$|socket hang up|premature close",
        r"mid-(response|stream)|response (stopped arriving|stalled)|before a response was produced|socket is closed",
    ),
    OUTAGE: _any_of(
        "overloaded|service unavailable|bad gateway|gateway time-?out|internal ?server ?error|high demand",
        "connection ?(error|refused|reset|failed)|(unable to|cannot) connect|fetch failed|error sending request",
        "request timed out|ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|waiting for network",
        "no internet route|connection (dropped|lost)|can.t reach the api|couldn.t connect",
    ),
}
_SETUP = _any_of(
    "unexpected argument|unknown (option|argument)|error loading config|config(uration)? is invalid",
    "not (inside|running in) a trusted directory",
)

#: How a program begins its own last words, as against a line that it passes on from a tool.
_OWN_ERROR = re.compile(
    r"""(?:[\w.-]+(?<!error)(?<!exception):)?\W{0,4}(?:
        (?:api\ |http\ |fatal\ )?error\b | fatal\b | (?:http\ )?(?:401\ unauth|429\ too|50\d\ (?:service|bad|internal))
      | [\w.]*(?:api\w*|authentication|ratelimit|internalserver)error\b
      | you(?:['\u2019]ve|\ have)\ (?:hit|reached|exceeded|exhausted)
      | (?:claude\ (?:ai\ )?)?[\w-]+\ limit\ (?:reached|exceeded)
      | (?:invalid|incorrect)\ api\ key | not\ logged\ in | failed\ to\ authenticate | you['\u2019]re\ out\ of
      | credit\ balance | stream\ disconnected | unexpected\ status
      | type":\ ?"(?:error|turn\.failed)" | type":\ ?"result".*(?:"status":\ ?"error"|"is_error":\ ?true)
    )""",
    re.I | re.X,
)
_TEST_RUN = re.compile(
    r"\bFAIL(ED)?\b|[Aa]ssert|\b[Ee]xpected\b|\b\d+ (failed|passed|failing|passing|errors?)\b|\btest_|::|make.*\*\*\*"
)
_NOT_FOUND = _any_of("not found|no such file")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LAST_LINES = 3


def fault_in_error(message: str, status: int | None = None) -> Fault | None:
    """Return the fault that a program's own error message and its HTTP status describe, if any."""
    if status is None and (stated := _STATUS.search(message)):
        status = int(stated[1])
    if status == 402 or _CREDIT.search(message):
        return _NO_CREDIT
    if status == 429 or _LIMIT.search(message):
        return Fault("A rate limit or usage cap was reached.", seconds_to_reset(message, datetime.now()))
    if status in (401, 403):
        return _REFUSED_KEY
    if status == 404:
        return _NO_MODEL
    if status is not None and status >= 500:
        return OUTAGE
    return next((fault for fault, phrases in _PHRASES.items() if phrases.search(message)), None)


def fault_at_start(errors: str) -> Fault | None:
    """Return the fault of a program that failed before its first event. All of that output is its own."""
    if "Failed query" in errors or "database is locked" in errors:
        return Fault("Another copy of the program was using its database.", retry_after=2)
    return _BAD_SETUP if _SETUP.search(errors) else fault_in_error(errors)


def fault_in_output(output: str, exit_code: int) -> Fault | None:
    """Return the fault that output of any kind ends with, if it clearly does. It may be a test of a login form."""
    lines = [line.strip() for line in _COLOUR.sub("", output).splitlines() if line.strip()][-_LAST_LINES:]
    if exit_code == 127 and any(map(_NOT_FOUND.search, lines)):
        return _MISSING_PROGRAM
    for index in reversed(range(len(lines))):
        if _TEST_RUN.search(lines[index]):
            return None
        said = " ".join(lines[index:])
        fault = fault_in_error(said) if _OWN_ERROR.match(said) else None
        # Any server may answer 404.
        if fault and (fault != _NO_MODEL or "model" in said):
            return fault
    return None
