"""`verdict`: a review passes only if each of its lines that begin with "Verdict" says `ready` and nothing more."""

import re
from pathlib import Path

from kata import Verdict
from kata_plugins.checks.artifact_text import read_text

#: Punctuation is only layout, except that which strikes a word out, doubts it or gives it a box to tick.
_WORD = re.compile(r"[^\W_]+|[~?\[]")
_VERDICT_LINE = re.compile(r"^(?:final |overall )?verdict (.+)", re.MULTILINE)
_MENTION_OF_NEEDS_WORK = re.compile(r"\bverdict\s+(?:is )?needs work")
_HOW_TO_ANSWER = (
    "Give one verdict, on a line of its own, in exactly these words: `Verdict: ready` or `Verdict: needs work`. "
    "If something must be fixed first, the verdict is `needs work`."
)


def check_verdict(name: str, file: Path | None, *, again: bool = False) -> Verdict:
    """Judge a review's findings. With `again`, their step is complete, so the reviewer can't be asked for more."""
    if file is None:
        return Verdict(status="unmet", detail=f"The run has no file named '{name}'.", facts={"artifact": name})
    verdict = _read_verdict(read_text(file))
    facts = {"verdict": verdict or "no verdict", "artifact": name}
    if verdict is None:
        detail = f"The file '{name}' gives no clear verdict."
        if again:  # Stored runs hold such reviews, which earlier releases accepted.
            return Verdict(status="met", detail=detail, notice=detail, facts=facts)
        return Verdict(status="unmet", detail=f"{detail} {_HOW_TO_ANSWER}", facts=facts)
    detail = f"The verdict in '{name}' is: {verdict}."
    if verdict == "needs work":
        return Verdict(status="unmet", detail=detail, send_back=True, facts=facts)
    return Verdict(status="met", detail=detail, facts=facts)


def _read_verdict(text: str) -> str | None:
    words = "\n".join(" ".join(_WORD.findall(line)) for line in text.lower().splitlines())
    answers = set(_VERDICT_LINE.findall(words))
    if any(answer.startswith("needs work") for answer in answers):
        return "needs work"
    # A mention inside a sentence may be a quotation, so it asks the reviewer again and does not send the work back.
    if answers == {"ready"} and not _MENTION_OF_NEEDS_WORK.search(words):
        return "ready"
    return None
