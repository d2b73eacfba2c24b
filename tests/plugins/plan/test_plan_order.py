"""Which bets of a plan wait for which."""

from itertools import combinations
from random import Random

import pytest

from kata_plugins.plan.model import GoalPlan, PlannedBet
from kata_plugins.plan.order import prerequisites


def order(*bets):
    parts = tuple(PlannedBet(title, "", after=tuple(after), files=tuple(files)) for title, after, files in bets)
    return prerequisites(GoalPlan("Goal", "", "", (), parts))


@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [
        ("src/a.py", "./src/a.py", True),
        ("src/a.py", "src\\A.py", True),
        ("src", "src/deep/a.py", True),
        ("src/*.py", "src/a.py", True),
        ("*.py", "src/a.py", True),
        ("src/**/*.py", "src/deep/", True),
        ("src/{a,b}.py", "src/b.py", True),
        ("src/test_*", "src/*.py", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("src/a.py", "src/b.py", False),
        ("src/a", "src/ab.py", False),
        ("src/*.py", "src/*.md", False),
        ("src/**/*.py", "src/deep/a.md", False),
        ("src/**", "tests/a.py", False),
    ],
)
def test_bets_that_may_share_a_file_are_put_in_order(one, other, is_shared):
    for first, second in ((one, other), (other, one)):
        assert order(("a", "", [first]), ("b", "", [second])) == {"a": [], "b": ["a"] * is_shared}


def test_a_diamond_stays_a_diamond_and_a_chain_a_chain():
    diamond = order(("a", "", "x"), ("b", "a", ""), ("c", "a", ""), ("d", "abc", "x"))
    assert diamond == {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]}
    assert order(("a", "", "x"), ("b", "", "x"), ("c", "a", "x")) == {"a": [], "b": ["a"], "c": ["b"]}


def test_any_order_can_be_run_and_keeps_every_prerequisite():
    for seed in range(200):
        random = Random(seed)
        titles = random.sample("abcdefg", 7)
        bets = {
            title: (random.sample(titles[:index], min(index, random.randrange(3))), random.sample("stuvwxyz", 2))
            for index, title in enumerate(titles)
        }
        before = {}
        for title, earlier in order(*((title, *bets[title]) for title in sorted(bets))).items():
            implied = {one for other in earlier for one in before[other]}
            before[title] = implied | set(earlier)
            assert set(bets[title][0]) <= before[title]
            assert not implied & set(earlier)
        for one, other in combinations(titles, 2):
            if set(bets[one][1]) & set(bets[other][1]):
                assert one in before[other] or other in before[one]
