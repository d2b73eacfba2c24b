"""An import keeps the order and the dependencies of its items."""

import json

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


@pytest.fixture
def load(kata):
    kata.json("cycle", "new", "--name", "first")
    return lambda name, content: kata("cycle", "import", "latest", kata.write(name, content))


def short_order(kata):
    return {label.split()[0]: " ".join(one.split()[0] for one in after) for label, after in order(kata).items()}


def test_spec_kits_tasks_wait_for_the_step_before_and_for_those_they_name(kata, load):
    text = """# Tasks: Shop
## Phase 1: Setup
- [ ] T001 Make the project
- [x] T002 Add a licence
- [ ] T003 [P] Lint
- [ ] T004 [P] Format
## Phase 2: Pay
- [ ] T005 [P] [US1] Card
- [ ] T006 [P] [US1] Cash
- [ ] T007 [P] [US1] Till (depends on T002, T005-T006)
- [ ] T008 [US1] Try it all (Depends on: T009)
- [ ] T009 [US1] Receipt
"""
    assert load("tasks.md", text).err == ""
    assert short_order(kata) == {
        "T001": "",
        "T003": "T001",
        "T004": "T001",
        "T005": "T003 T004",
        "T006": "T003 T004",
        "T007": "T003 T004 T005 T006",
        "T008": "T009",
        "T009": "T005 T006 T007",
    }


def test_spec_kits_repeated_id_is_no_loop_but_a_written_loop_is(kata, load):
    load("a.md", "- [ ] T001 One\n- [ ] T001 Two")
    assert order(kata) == {"T001 One": [], "T001 Two": ["T001 One"]}
    result = load("b.md", "- [ ] T002 A, depends on T003\n- [ ] T003 B, depends on T002")
    assert "loop: 'T002 A" in result.err


def test_a_task_put_before_an_imported_one_is_named(kata, load):
    load("a.md", "- [ ] **T-02** Two")
    said = load("a.md", "- [ ] **T-01** One\n- [ ] **T-02** Two").err
    assert "'**T-02** Two' is a bet already, so it will not wait for '**T-01** One'." in said


def bead(name, kind="task", status="open", **links):
    dependencies = [{"depends_on_id": f"x-{other}", "type": how.replace("_", "-")} for how, other in links.items()]
    return {"id": f"x-{name}", "title": name, "status": status, "issue_type": kind, "dependencies": dependencies}


@pytest.mark.parametrize("name", ["list.json", "export.json", "issues.jsonl"])
def test_beads_issues_wait_for_their_blockers_also_through_an_epic(kata, load, name):
    beads = [
        {**bead("Base", related="Last"), "description": "Why.", "acceptance_criteria": "It works."},
        bead("Old", status="closed"),
        bead("Gone", status="tombstone"),
        bead("Epic", "epic", blocks="Base"),
        bead("One", parent_child="Epic", blocks="Old"),
        bead("Two", parent_child="Epic"),
        bead("Last", blocks="Epic"),
        bead("Part", parent_child="Last"),
        bead("Mail", "message"),
        {"_type": "memory", "key": "a", "value": "b"},
    ]
    assert load(name, beads if name == "list.json" else "\n".join(map(json.dumps, beads))).err == ""
    assert short_order(kata) == {
        "Base": "",
        "One": "Base",
        "Two": "Base",
        "Last": "Part Base One Two",
        "Part": "Base One Two",
    }
    first = kata.project().cycles.get("latest").bets[0]
    assert (first.body, first.issue_refs) == ("Why.\n\nAcceptance criteria:\nIt works.", ["x-Base"])


def test_an_epic_that_its_children_block_makes_no_loop(kata, load):
    epic = bead("Epic", "epic", blocks="One", waits_for="Two")
    load("a.json", [epic, bead("One", parent_child="Epic"), bead("Two", parent_child="Epic")])
    assert short_order(kata) == {"One": "", "Two": ""}


def test_a_prerequisite_that_cannot_be_kept_is_named(kata, load):
    load("a.jsonl", json.dumps(bead("Far")))
    kata.json("cycle", "new")
    waiting = [bead("A", blocks="Far"), bead("B", blocks="Lost"), bead("C", blocks="Later")]
    said = load("b.json", [bead("Far"), bead("Later", status="deferred"), *waiting]).err
    assert "'A' will not wait for 'Far', which is in cycle first." in said
    assert "'B' will not wait for x-Lost, which is not in the file." in said
    assert "'C' will not wait for 'Later', which is skipped: deferred." in said
    assert short_order(kata) == {"A": "", "B": "", "C": ""}


def task(number, title, *dependencies, **fields):
    return {"id": number, "title": title, "status": "pending", "dependencies": list(dependencies), **fields}


SUBTASKS = [task(1, "Form", status="done"), task(2, "Send", 1, "4.10", details="By POST.")]
TASKS = [
    task(1, "Old", status="done"),
    task(2.0, "Store", 1),
    task("3", "Pay", "2", description="Why.", details="How.", testStrategy="Try it.", subtasks=SUBTASKS),
    task(4, "Api", 2.1, testStrategy=None),
]


@pytest.mark.parametrize("content", [TASKS, {"tasks": TASKS}, {"master": {"tasks": TASKS, "metadata": {}}}])
def test_task_masters_tasks_keep_their_dependencies_and_their_text(kata, load, content):
    assert load("tasks.json", content).err == ""
    assert short_order(kata) == {"Store": "", "Pay": "Store Api", "Api": "Store"}
    assert kata.project().cycles.get("latest").bets[1].body == (
        "Why.\n\nDetails:\nHow.\n\nTest strategy:\nTry it.\n\nSubtasks:\n"
        "- [x] 1. Form (done)\n- [ ] 2. Send (after 1, 4.10)\n  Details:\n  By POST."
    )


def test_each_of_task_masters_tags_numbers_its_own_tasks(kata, load):
    second = [task(1, "C"), task(2, "D", 1)]
    load("list.json", {"tasks": second[:1], "metadata": {"tag": "v2"}})
    load("tasks.json", {"master": {"tasks": [task(1, "A"), task(2, "B", 1)]}, "v2": {"tasks": second}})
    assert short_order(kata) == {"C": "", "A": "", "B": "A", "D": "C"}
