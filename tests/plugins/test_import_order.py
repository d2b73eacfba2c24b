"""An import keeps the order and the dependencies of its items."""

import pytest

from kata import InvalidInput, hookimpl
from kata_plugins.importers.api import import_bets


@pytest.fixture
def load_items(kata):
    kata.json("cycle", "new", "--name", "first")

    def load_items(*items, **options):
        class Format:
            @hookimpl
            def kata_read_backlog(self):
                return [{"title": item["key"], **item} for item in items]

        return import_bets(kata.project(ours=Format()), "latest", kata.write("list.own", "x"), **options)

    return load_items


def order(kata):
    bets = kata.project().cycles.get("latest").bets
    labels = {bet.id: bet.label for bet in bets}
    return {bet.label: [labels[other] for other in bet.after or ()] for bet in bets}


def test_an_item_waits_for_new_and_earlier_bets_but_not_for_closed_items(kata, load_items):
    load_items({"key": "A"})
    load_items({"key": "D", "after": ["A", "B", "C"]}, {"key": "A"}, {"key": "B", "skip": "closed"}, {"key": "C"})
    assert list(order(kata).items()) == [("A", []), ("D", ["A", "C"]), ("C", [])]


def test_an_item_has_its_own_kata_or_else_that_of_the_import(load_items):
    result = load_items({"key": "A", "kata": "spike"}, {"key": "B"}, kata="bug-fix")
    assert [str(bet.kata) for bet in result.added] == ["spike", "bug-fix"]
    with pytest.raises(InvalidInput, match=r"'C'.*nonesuch"):
        load_items({"key": "C", "kata": "nonesuch"})


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_loop_is_refused_by_name(kata, load_items, dry_run):
    with pytest.raises(InvalidInput, match="loop: 'A' -> 'B' -> 'A'"):
        load_items({"key": "A", "after": ["B"]}, {"key": "B", "after": ["A"]}, dry_run=dry_run)
    assert order(kata) == {}
