"""Find gaps that are worded alike. These are candidates for a link: wording alone can't show that two are the same."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing

#: Of a long description, only the start is compared.
_MOST_CHARACTERS = 600
#: A project may have too few gaps for the ranking to learn that these say nothing.
_COMMON = """a an and any are as at be been but by can could did do does for from had has have if in is it its no not
of on or s so t that the there this to was we were when which with"""
_COMMON_WORDS = frozenset(_COMMON.split())
_QUERY = "SELECT rowid, highlight(texts, 0, '*', '') FROM texts WHERE texts MATCH ? ORDER BY rank, rowid DESC LIMIT 50"


def matches(queries: Sequence[str], texts: Sequence[str], shared_words: int) -> Iterator[list[int]]:
    """For each query, the indexes of the texts that share at least so many words with it, best first."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(words, tokenize = 'porter unicode61')")
        rows = [(index, " ".join(_words(text))) for index, text in enumerate(texts)]
        database.executemany("INSERT INTO texts (rowid, words) VALUES (?, ?)", rows)
        for query in queries:
            # In quotes, no word is read as an operator.
            terms = " OR ".join(f'"{word}"' for word in _words(query)) or '""'
            yield [index for index, marked in database.execute(_QUERY, [terms]) if marked.count("*") >= shared_words]


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text[:_MOST_CHARACTERS].lower())
    return [word for word in dict.fromkeys(words) if word not in _COMMON_WORDS]
