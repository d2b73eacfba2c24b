"""The manual stays short enough to read."""

from support.manual.pages import MANUAL


def test_the_manual_has_at_most_18_pages():
    assert 0 < len(MANUAL) <= 18


def test_the_manual_has_at_most_35000_words():
    words = {page.name: len(page.read_text(encoding="utf-8").split()) for page in MANUAL}
    assert sum(words.values()) <= 35_000, words
