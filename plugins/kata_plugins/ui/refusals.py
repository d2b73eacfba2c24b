"""Word a refusal for a page, whose reader does not use kata's commands."""

from kata import KataError

MAKE_ROOM = "On the cycle's page, lower a bet's appetite or the reserve. Or use a new cycle."
#: The page gives this advice in place of a refusal's own hint, by the refusal's code.
_ADVICE = {
    "over-appetite": MAKE_ROOM,
    "edited-since": "Nothing was changed, so that the edit is not lost.",
}


def for_a_page(refusal: KataError) -> str:
    """Return the refusal's message, with its hint unless that names a command of kata's or a flag."""
    is_for_a_terminal = "kata " in refusal.hint or "--" in refusal.hint
    hint = _ADVICE.get(refusal.code, "" if is_for_a_terminal else refusal.hint)
    return f"{refusal.message} {hint}".strip()
