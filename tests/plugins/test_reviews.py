"""What reviewers keep asking for, and learnings that are for some files only."""

import random

import pytest

from kata import Learning
from kata_plugins.knowledge.api import is_for_any
from kata_plugins.reviews.repeats import Remark, repeats
from support.cli import git
from support.goal import GoalTeam, plan_of
from support.history import History, made

ASKED = ["Please add a docstring.", "Thanks! Could you add a docstring to `late_fee`?", "nit: missing docstrings"]
NO_REQUESTS = [
    *("nit", "Same here.", "please fix", "Typo", "Remove this line", "LGTM", "Agreed.", "Makes sense!", "Needs rebase"),
    *("Nice test coverage!", "Thanks for the quick turnaround.", "Why is the cache cleared twice?"),
    *("Can you explain the retry logic?", "Feel free to ignore my remark.", "```suggestion\nreturn total_fee\n```"),
]


def found_in(texts, paths=(None,) * 3, learnings=()):
    remarks = [Remark(str(n), "A bet", "build", *one) for n, one in enumerate(zip(texts, "abc", paths, strict=True))]
    return [repeat.proposal("bets").change for repeat in repeats(remarks, learnings, 3)]


@pytest.mark.parametrize("text", NO_REQUESTS)
def test_praise_questions_and_generic_remarks_are_no_request(text):
    assert found_in([text] * 3) == []


def test_a_request_and_its_reason_are_one_learning():
    [change] = found_in(["Great work. Add a docstring. We publish the API reference."] * 3)
    assert change.learnings == {"build": "Add a docstring. We publish the API reference."}


def test_one_bet_that_is_asked_three_times_is_no_pattern():
    assert repeats([Remark("bet", "A bet", "build", text) for text in ASKED], [], 3) == []


@pytest.mark.parametrize(
    ("paths", "patterns", "sibling", "other"),
    [
        (["lib/a.py", "lib/b.py", "lib/a.py"], ["lib/*.py"], "lib/new.py", "lib/new.md"),
        (["src/a/x.go", "src/b/y.go", "src/z.go"], ["src/**/*.go"], "src/c/d/new.go", "cmd/new.go"),
        (["a.py", "b.py", "Makefile"], ["/*.py", "/Makefile"], "new.py", "docs/conf.py"),
        (["app/[id]/a.ts"] * 3, [r"app/\[id\]/*.ts"], "app/[id]/new.ts", "app/i/new.ts"),
    ],
)
def test_the_learning_is_for_the_folder_and_kind_of_the_commented_files(paths, patterns, sibling, other):
    [change] = found_in(ASKED, paths)
    learning = Learning(category="advice", content=ASKED[0], files=change.learning_files)
    assert (learning.files, is_for_any(learning, [sibling]), is_for_any(learning, [other])) == (patterns, True, False)


def test_a_request_that_was_also_made_of_a_whole_bet_is_for_all_files():
    assert found_in(ASKED, ["lib/a.py", "lib/b.py", None])[0].learning_files is None


def test_a_learning_for_other_files_does_not_settle_a_request():
    learning = Learning(category="advice", content=ASKED[0], files=["lib/*.py"])
    assert found_in(ASKED, ["lib/a.py"] * 3, [learning]) == []
    assert found_in(ASKED, ["cli/a.py"] * 3, [learning])[0].learning_files == ["cli/*.py"]


def test_noise_gives_a_proposal_in_under_one_cycle_of_a_hundred_and_a_pattern_in_it_is_found():
    chance = random.Random(31)
    forms = ["Please validate the {} {}.", "The {} {} is wrong.", "Add a test for the {} {}.", "Don't log the {} {}."]
    things = "order user cart fee page token file row date price query path job lock tax mail host port key role"
    parts = "limit name count total format state size owner range header timeout prefix index cache label default"

    def remark(bet):
        own = chance.choice(forms).format(chance.choice(things.split()), chance.choice(parts.split()))
        return Remark(str(bet), "A bet", "build", chance.choice([own, own, chance.choice(NO_REQUESTS)]))

    # Each cycle has five bets, of which some get up to four comments. It is pooled with the five before it.
    cycles = [
        [remark((n, bet)) for bet in range(5) for _ in range(chance.choice([0, 0, 1, 2, 4]))] for n in range(2005)
    ]
    proposing = 0
    for n in range(5, len(cycles)):
        pool = [one for cycle in cycles[n - 5 : n + 1] for one in cycle]
        proposing += any(one in cycles[n] for repeat in repeats(pool, [], 3) for one in repeat.remarks)
    assert proposing < 20
    pattern = [Remark(text, "A bet", "build", text) for text in ASKED]
    assert pattern in [list(repeat.remarks) for repeat in repeats(pool + pattern, [], 3)]


def review_cycle(history, texts):
    run_ids = history.start(*(f"Bet {n}" for n in range(len(texts))))
    history.finish(*run_ids)
    review(history, run_ids, texts)
    return made(history.cool(), "reviews")


def review(history, run_ids, texts):
    """Send each run back, as `kata land --rework` does for a comment with its text."""
    runs = history.project.runs
    for number, run in enumerate(run_ids):
        comment = {"id": run, "kind": "comment", "source": "maria", "text": texts[number], "path": f"lib/{number}.py"}
        check = {"id": "lint", "kind": "check", "source": "lint", "text": "Use four spaces."}
        reason = "The check lint fails. Changes are asked for by maria."
        with runs.edit(run) as editor:
            editor.emit(
                "pull-feedback", reason=reason, feedback=[comment | {"url": f"https://forge.test/{run}"}, check]
            )
        runs.rework(run, to="build", reason=reason, by_kata=True)


def test_comments_that_come_after_their_cycles_cooldown_count_in_the_next(kata):
    history = History(kata)
    runs = history.start(*"ABC")
    history.finish(*runs)
    history.cool()
    review(history, runs, ASKED)
    [late] = review_cycle(history, ["The total is rounded twice."])
    assert late.change.learnings == {"build": ASKED[0]}


def test_a_dismissal_outlasts_a_repeated_cooldown_that_words_the_request_otherwise(kata):
    history = History(kata)
    runs = history.start(*"ABCD")
    history.finish(*runs)
    review(history, runs[1:], ASKED)
    [first] = made(history.cool(), "reviews")
    kata.json("proposal", "dismiss", first.id)
    review(history, runs[:1], ["This needs a docstring."])
    assert [one.status for one in made(kata.project().cooldowns.run("latest"), "reviews")] == ["dismissed"]


def test_a_reviewers_words_are_given_to_no_agent_to_draft_from(kata):
    [found] = review_cycle(History(kata), ASKED)
    assert f"kata proposal apply {found.id[:8]}" in kata.error("proposal", "draft", found.id, "--exec", "true")["hint"]


def test_three_bets_of_a_first_cycle_give_one_proposal_that_keeps_its_subject_until_it_is_applied(kata):
    history = History(kata)
    [first] = review_cycle(history, ASKED)
    assert (first.change.learnings, first.change.learning_files) == ({"build": ASKED[0]}, ["lib/*.py"])
    assert all(f"https://forge.test/{bet.run_id}" in str(first.evidence) for bet in kata.project().cycles.all()[0].bets)
    assert review_cycle(history, ["The total is rounded twice."]) == []
    [second] = review_cycle(history, ["This needs a docstring."])
    assert (second.subject, len(second.evidence)) == (first.subject, 4)
    kata.json("proposal", "apply", second.id)
    assert review_cycle(history, ASKED) == []


ADVICE = "If you change lib/*.py: Add a docstring."


@pytest.fixture
def history(kata):
    history = History(kata)
    for path in ("lib/fees.py", "docs/guide.md", "README.md", "tests/test_fees.py"):
        kata.write(path, "")
    kata.json("knowledge", "add", "Add a docstring.", "--files", "./lib/*.py")
    git(kata.root, "init")
    git(kata.root, "add", "--all")
    git(kata.root, "commit", "-m", "Start")
    return history


@pytest.mark.parametrize(
    ("bet", "is_told"),
    [
        ("Charge a fee and/or a fine, e.g. in v1.2", True),
        ("Make tests/test_fees.py pass", True),
        ("Add `lib/fines.py`, as docs/guide.md says.", True),
        ("Have fees.py do what README.md says", True),
        ("Move docs/guide.md into lib/", True),
        ("Fix a typo in README.md.", False),
        ("Write docs/fines.md", False),
    ],
)
def test_before_any_work_a_bets_words_decide_whether_it_gets_a_learning_for_files(kata, history, bet, is_told):
    [run] = history.start(bet)
    history.project.stages.start(run, flavors=["quick"])
    assert (ADVICE in kata("step", "next", run).out) == is_told


@pytest.mark.parametrize(("changed", "is_told"), [("lib/new.py", True), ("docs/new.md", False)])
def test_once_a_bet_has_built_its_changes_decide(kata, history, changed, is_told):
    [run] = history.start("Charge a fee")
    history.project.stages.start(run, flavors=["quick"])
    kata.write(changed, "New.\n")
    assert ADVICE in kata("step", "next", run).out
    history.project.artifacts.record(run, history.notes, name="notes")
    history.project.steps.complete(run)
    history.project.runs.rework(run, to="build", reason="Again")
    assert (ADVICE in kata("step", "next", run).out) == is_told


def test_a_planned_bet_gets_the_learnings_for_the_files_that_its_plan_expects(kata, tmp_path):
    team = GoalTeam(kata, tmp_path / "desk")
    team.script(plans=[plan_of(("cart", ""), ("stock", ""))])
    kata.json("knowledge", "add", "Round to cents.", "--files", "cart*.py")
    team.plan()
    team.approve()
    told = {}
    for title, bet in team.bets.items():
        if title.startswith("Add"):
            kata.json("stage", "start", bet.run_id)
            told[title] = "Round to cents." in kata("step", "next", bet.run_id).out
    assert told == {"Add cart": True, "Add stock": False}


def test_listings_show_a_learnings_files_and_a_pattern_that_matches_nothing_is_refused(kata, history):
    assert all("lib/*.py" in kata("knowledge", listing).out for listing in ("query", "review"))
    for pattern in ("", "#lib", "!lib", "lib\\"):
        assert ".gitignore" in kata.error("knowledge", "add", "Text", "--files", pattern)["hint"]
