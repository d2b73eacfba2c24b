import pytest

from kata_plugins.plan.answers import Answer, read_answers
from kata_plugins.plan.model import AcceptanceLine
from kata_plugins.plan.naming import cases_named, near_matches
from kata_plugins.proof.api import Case

LINES = [AcceptanceLine("A1", "An order is saved, and listed."), AcceptanceLine("A2", "It can be paid")]


@pytest.mark.parametrize(
    "text",
    [
        "- A1: t.py::a, t.py::b[1,2]\n- A2: none",
        "```markdown\n* **A1**: `t.py::a`, `t.py::b[1,2]`\n* **A2:** None.\n```\n",
        "# Acceptance\r\n\r\n1. a1 — t.py::a; t.py::b[1,2]\r\n2. a2 — _none_\r\n\r\nA2 is the only open line.",
        "| Line | Tests |\n|---|---|\n| A1 | t.py::a<br>t.py::b[1,2] |\n| A2 | n/a |",
        "- A1: An order is saved, and listed.\n  - t.py::a (saves)\n  - t.py::b[1,2] - lists\n- A2:\n  - none",
        "## A1: An order is saved, and listed\n\nTests: t.py::a and t.py::b[1,2].\n\n## A2\nNo test\n## Notes\n- Fine",
        "- [x] AC1 (orders): `t.py::a`, `t.py::b[1,2]` - both call `save()`\n- [ ] AC2: `none`",
        "A1: t.py::a\nA1: t.py::b[1,2]\nA02 -> (none)",
    ],
)
def test_answers_read_the_same_however_they_are_written(text):
    assert read_answers(text, LINES) == {"A1": Answer(["t.py::a", "t.py::b[1,2]"]), "A2": Answer(lack="")}


def test_a_test_in_the_remark_on_none_is_no_answer():
    assert read_answers("- A1: none - `t.py::a` only saves", LINES) == {"A1": Answer(lack="`t.py::a` only saves")}


def test_a_name_that_begins_like_none_or_like_a_relative_path_is_a_name():
    assert read_answers("- A1: none_left, ./t.py::a", LINES)["A1"].tests == ["none_left", "./t.py::a"]


IDS = [
    "tests/test_cart.py::TestCart::test_add[1]",
    "tests/test_cart.py::TestCart::test_add[a::b]",
    "tests/test_cart.py::test_add_twice",
    "tests/test_stock.py::test_add",
    "src/cart.test.js::cart > adds one, then two",
    "example.com/shop::TestAdd",
    "com.shop.CartTest::adds()",
]
CASES = [Case(id=one, name=one.partition("::")[2], outcome="passed") for one in IDS]
CASES.append(Case(id="tests/test_bad.py", name="tests/test_bad.py", outcome="error"))


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("tests/test_cart.py::TestCart::test_add", [0, 1]),
        ("./tests/test_cart.py::test_add", [0, 1]),
        ("tests.test_cart.TestCart.test_add", [0, 1]),
        ("test_cart.py::test_add[1]", [0]),
        ("test_add", [0, 1, 3]),
        ("cart.test.js > cart > adds one, then two", [4]),
        ("shop.TestAdd", [5]),
        ("CartTest.java::adds", [6]),
        ("CartTest#adds", [6]),
        ("tests/test_bad.py::test_any", [7]),
        ("tests/test_other.py::test_add", []),
        ("tests/test_cart.py::test_add[9]", []),
        ("tests/test_cart.py", []),
        ("then two", []),
    ],
)
def test_a_name_stands_for_the_tests_that_it_means(name, found):
    assert cases_named(name, CASES) == [CASES[number] for number in found]


def test_a_file_or_a_slip_has_near_matches():
    assert near_matches("tests/test_stock.py", CASES) == ["tests/test_stock.py::test_add"]
    assert near_matches("tests/test_cart.py::test_adds_twice", CASES)[0] == "tests/test_cart.py::test_add_twice"
