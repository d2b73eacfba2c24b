"""Find the sentences of a review that ask for something, and tell whether two of them ask for the same."""

import re
from collections.abc import Iterator
from functools import lru_cache

_CHARACTERS_READ = 4000
_LONGEST_SENTENCE = 240
_SHARED_WORDS = 0.6

#: A block of code, a quoted line, or a heading.
_NOT_PROSE = re.compile(r"(?s:```.*?(?:```|\Z))|^[ \t]*[>#].*", re.MULTILINE)
#: The end of a sentence or of a paragraph, or the start of a list's item.
_BREAK = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+|(?<=。)|\n\s*\n|^\s*(?:[-*+]|\d+[.)])\s", re.MULTILINE)
_ASKING = re.compile(
    r"\b(please|pls|should|must|needs?(?!-)|missing|lacks|forgot|wrong|(?:can|could|would) (?:you|we)|let's)\b"
    r"|(?:^\W*|[,:;] |\bbut )(nit|add|avoid|always|don't|do not|never|use|prefer|keep|move|remove|update|write)\b",
    re.IGNORECASE,
)
_PRAISE = re.compile(
    r"\b(thanks?|thx|lgtm|nice(ly)?|great|good|love|awesome|excellent|perfect|neat|cool|well done|i like)\b",
    re.IGNORECASE,
)
_COURTESY = re.compile(r"\b(feel free|(correct|inform|tell|let|ping) me)\b", re.IGNORECASE)
_QUESTION = re.compile(r"\?\W*$")
_POLITE_REQUEST = re.compile(r"\b(please|mind|(?:can|could|would) (?:you|we))\b(?!.*\b(explain|why|elaborate)\b)", re.I)
#: A link, a mention, or a file with or without its line.
_PLACE = re.compile(r"https?://\S+|(?<!\S)@[\w-]+|(?<!\S)[\w/.-]+\.[a-z]{1,5}(?::\d+)*\b")
_NAME = re.compile(r"`[^`]+`|\b\w+(?:_\w+|\(\))|\b[a-z]+[A-Z]\w*")
#: Words that any remark may have, and those for chores on a branch, which are not for the worker.
_GENERIC = """
    about above ack actually add address after again agree all already also and any anything are bad because been before
    being below better bit both but can change code comment conflict consider could delete did ditto does doesn don done
    drop each else elsewhere every everywhere example extra few file fine fix for forgot from function get good had has
    have here how indeed instead into isn issue its just let like line look make maybe method might mind minor miss more
    move much must necessary need new nit nitpick not now okay one only other our out perhaps place please pls prefer
    probably problem put really rebase redo remove rename request revert right same see seem sense should similar small
    some something sorry squash still suggest suggestion sure than that the their them then there these they thing think
    this those too trivial try typo unnecessary update use used using want was way well were what when where which will
    with work would wrong yeah yes you your
"""


def requests_in(text: str) -> Iterator[str]:
    """Yield a text's sentences, without praise, thanks, questions and remarks such as "same here"."""
    parts = _BREAK.split(_NOT_PROSE.sub("\n", text[:_CHARACTERS_READ]))
    return filter(_is_request, (" ".join(part.split()) for part in parts))


def _is_request(sentence: str) -> bool:
    is_question = _QUESTION.search(sentence) and not _POLITE_REQUEST.search(sentence)
    if len(sentence) > _LONGEST_SENTENCE or is_question or _COURTESY.search(sentence):
        return False
    words, names = _terms(sentence)
    if asks_outright(sentence):
        return bool(words or names)
    # A finding may only state the fault, but that takes more than one word.
    return len(words) > 1 and not _PRAISE.search(sentence)


def asks_outright(sentence: str) -> bool:
    """Return whether a sentence is worded as a request, as "Please add a test" is and "This has no test" is not."""
    return bool(_ASKING.search(sentence))


def are_alike(one: str, other: str) -> bool:
    """Return whether two sentences share most of their key words, with or without the names from the code."""
    (words, names), (other_words, other_names) = _terms(one), _terms(other)
    return _mostly_shared(words, other_words) or _mostly_shared(words | names, other_words | other_names)


def key_words(sentence: str) -> frozenset[str]:
    """Return words of which every sentence that is like this one has at least one."""
    words, names = _terms(sentence)
    return words | names


def _mostly_shared(one: frozenset[str], other: frozenset[str]) -> bool:
    return not one.isdisjoint(other) and len(one & other) >= _SHARED_WORDS * len(one | other)


@lru_cache(maxsize=8192)
def _terms(sentence: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the stems of a sentence's key words, and the names from the code that it has."""
    text = _PLACE.sub(" ", sentence)
    names = frozenset(name.strip("`()") for name in _NAME.findall(text))
    return _stems(_NAME.sub(" ", text)) - _GENERIC_STEMS, names


def _stems(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W\d_]{3,}", text.casefold())
    return frozenset(re.sub(r"(?<=...)(?:ings?|ed|es|e|(?<!s)s)$", "", word) for word in words)


_GENERIC_STEMS = _stems(_GENERIC)
