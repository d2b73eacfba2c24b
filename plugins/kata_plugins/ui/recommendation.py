"""Read from a release brief whether it recommends to ship or to hold."""

import re
from typing import Literal

Recommendation = Literal["ship", "hold"]

_LEAD_IN = r"(?:(?:\w+ )?(?:recommendation|verdict|decision)(?: is)?(?: to)? |ship or hold |(?:i|we) recommend )?"
_HOLD = r"hold(?:ing)?|(?:do not|don t|not) (?:ship|release|merge)|not ready|no go"
_ANSWER = re.compile(rf"{_LEAD_IN}(?:that we |to )?(?:(?P<hold>{_HOLD})|ship(?! or hold)|shipping$)\b")


def recommendation_in(text: str) -> Recommendation | None:
    """Return what the first line says that begins with an answer, such as `Recommendation: ship` or `HOLD.`"""
    for line in text.lower().splitlines():
        if answer := _ANSWER.match(" ".join(re.findall(r"[^\W_]+", line))):
            return "hold" if answer["hold"] else "ship"
    return None
