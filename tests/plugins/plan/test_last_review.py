import json
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from kata_plugins.plan.goal import goal_of
from kata_plugins.plan.review import keep_reviewed
from support.cli import git
from support.goal import GOAL, plan_of

REVIEW = "Review the goal: Orders"
TESTS = """\
import pytest

@pytest.mark.parametrize("size", [1, 2])
def test_sizes(size): pass

def test_broken(): assert False

@pytest.mark.skip
def test_later(): pass
"""


def approved(team, *bets, **script):
    team.script(plans=[plan_of(*bets)], **script)
    team.plan()
    team.approve()


def progress(team):
    [goal] = team.kata.json("status")["goals"]
    return goal


def states(goal):
    return [line["state"] for line in goal["acceptance"]]


def test_one_drive_builds_the_bets_and_has_the_goal_proved(team):
    team.script(plans=[plan_of(("model", ""), ("cart", "model"))])
    team.plan()
    assert (progress(team)["plan"], progress(team)["acceptance"]) == ("waiting", [])
    team.approve()
    before = progress(team)
    assert (before["plan"], before["bets"], before["landed"], states(before)) == ("approved", 2, 0, ["pending"] * 2)

    goal = team.drive()["goal"]

    assert (goal["bets"], goal["landed"], states(goal)) == (2, 2, ["proved"] * 2)
    assert goal == progress(team)
    assert "A2 proved: The cart works\n      Tests: test_cart.py::test_cart" in team.kata("status").out
    [review], [cart] = team.calls("review"), team.calls("cart")
    assert {"model.py", "cart.py"} <= set(review["files"])
    for words in (GOAL, "Payments", "A2: The cart works", "--replan 'TEXT'", "The module model has the function works"):
        assert words in cart["prompt"]
    assert "Files changed: model.py, test_model.py\n" in cart["prompt"]
    assert re.search(r"Proving tests: \S+::test_model\n", cart["prompt"])
    assert "A1: The model works" not in cart["prompt"]
    assert review["prompt"].index("- Add cart") < review["prompt"].index("- Add model")
    assert "Its tree is not on this machine" not in team.kata("status").out
    assert team.kata("plan", GOAL).out == "The goal is met: every acceptance line is proved.\n"
    team.drive()
    assert list(team.bets) == ["Add model", "Add cart", REVIEW]

    git(team.root, "rm", "cart.py", "test_cart.py")
    git(team.root, "commit", "-m", "Take the cart out")
    assert (progress(team)["landed"], states(progress(team))) == (1, ["pending"] * 2)


def test_a_brief_names_a_parametrised_test_once(team):
    cases = "import model, pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_cases(n): assert model.works()\n"
    approved(team, ("model", ""), shell={"model": f"echo {shlex.quote(cases)} > test_cases.py"})
    team.drive()
    assert re.findall(r"::test_cases[^,\n]*", team.calls("review")[0]["prompt"]) == ["::test_cases"]


def test_an_open_line_gets_a_bet_that_waits_for_a_person_and_is_then_reviewed_again(team):
    approved(team, ("model", ""), untested=["model"])
    [line] = team.drive(code=3)["goal"]["acceptance"]
    [gate] = team.gates
    assert (line["state"], line["runId"]) == ("open", gate.run_id)
    assert [call["name"] for call in team.calls()] == ["plan", "model", "review"]

    assert team.kata.follow(gate.command).data[0]["next"].startswith("kata cycle drive")

    assert states(team.drive()["goal"]) == ["proved"]
    assert [call["name"] for call in team.calls()][3:] == ["model_again", "review"]


def test_a_merge_by_hand_is_reviewed_once_however_many_notice_it(team):
    approved(team, ("model", ""))
    built = team.drive("--worktree")
    assert (built["goal"]["landed"], list(team.bets)) == (0, ["Add model"])
    git(team.root, "merge", built["runs"][1]["branch"])
    assert progress(team)["next"] == f"kata cycle drive {team.cycle.id[:8]} --land --watch"

    goals = [goal_of(team.kata.project(), team.planning) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(keep_reviewed, goals))

    assert [bet.label for bet in team.cycle.bets[1:]] == ["Add model", REVIEW]


class ByHand:
    """A goal with three lines, whose one bet has been done in place."""

    def __init__(self, team):
        self.team, self.kata = team, team.kata
        team.kata.write("test_old.py", TESTS)
        if (team.root / ".git").exists():
            team.commit()
        else:
            team.kata.write("test_old.py", TESTS.replace("assert False", "pass"))
        team.planning = self.kata.json("plan", GOAL)["runId"]
        self.hand_in_plan()
        run = team.bets["Add model"].run_id
        self.kata.json("next", run)
        self.kata.write("model.py", "")
        self.kata.write("test_model.py", "def test_model():\n    import model\n")
        self.kata.json("done", run)

    def hand_in_plan(self):
        self.team.draft.parent.mkdir(parents=True, exist_ok=True)
        plan = plan_of(("model", ""), lines=["model", "cart", "stock"])
        self.team.draft.write_text(plan.replace("Serves: A1", "Serves: A1, A2, A3"))
        self.kata("done", self.team.planning)
        self.team.approve()

    def answer(self, *tests):
        run = self.team.bets[REVIEW].run_id
        [output] = self.kata.json("next", run)["outputs"]
        self.kata.write(output["path"], "".join(f"- A{number}: {one}\n" for number, one in enumerate(tests, 1)))
        return self.kata("done", run)


def test_missing_answers_and_unknown_names_go_back_and_tests_that_do_not_pass_leave_lines_open(team):
    goal = ByHand(team)
    refused = goal.answer("test_sizes", "none")
    assert (refused.code, "A3 has no answer" in refused.err) == (3, True)
    refused = goal.answer("test_old.py::test_size", "none", "none")
    assert re.search(r"Near matches: \S+::test_sizes", refused.err), refused.err
    assert not team.gates

    assert goal.answer("test_old.py::test_sizes", "test_model, test_broken", "test_later").code == 0

    reasons = [line.get("reason", "").split("::")[-1] for line in progress(team)["acceptance"]]
    assert reasons == ["", "test_broken fails.", "test_later is skipped."]
    gates = {gate.title: gate.gate_id for gate in team.gates}
    assert sorted(gates) == ["Close A2: The cart works", "Close A3: The stock works"]

    team.kata.json("reject", gates["Close A2: The cart works"], "--reason", "It can wait.")
    assert list(team.bets) == ["Add model", REVIEW, "Close A3: The stock works"]
    line = progress(team)["acceptance"][1]
    assert (line["state"], line.get("runId")) == ("open", None)


def test_a_hold_that_a_kill_left_out_is_raised_before_the_bet_is_driven(team, monkeypatch):
    goal = ByHand(team)
    with monkeypatch.context() as killed:
        killed.setattr("kata_plugins.plan.review._hold", lambda *_: None)
        goal.answer("test_model", "test_sizes", "none")
    assert not team.gates
    team.drive("--in-place", "--exec", team.worker, code=3)
    assert ([gate.gate_type for gate in team.gates], team.calls()) == (["open-line"], [])


def test_a_reopened_plan_gives_up_the_review_and_a_new_plan_gets_another(team):
    goal = ByHand(team)
    first = team.bets[REVIEW]
    team.kata.json("run", "rework", team.planning, "--to", "plan", "--reason", "Think again.")
    assert (progress(team)["plan"], list(team.bets)) == ("reopened", ["Add model"])
    team.kata.json("next", team.planning)
    goal.hand_in_plan()
    assert team.bets[REVIEW].id != first.id
    assert progress(team)["next"] == f"kata next {team.bets[REVIEW].run_id[:8]}"


@pytest.mark.parametrize("command", ["true", None])
def test_tests_that_kata_cannot_see_are_not_called_proof(team, command):
    goal = ByHand(team)
    team.configure(project=team.kata.read(".kata/config.json")["project"] | {"testCommand": command})
    assert goal.answer("test_model", "test_made_up", "none").code == 0
    assert states(progress(team)) == ["unconfirmed", "unconfirmed", "open"]


def test_outside_git_the_tests_are_run_in_place(team):
    shutil.rmtree(team.root / ".git")
    goal = ByHand(team)
    assert goal.answer("test_model", "test_sizes", "test_later").code == 0
    assert states(progress(team)) == ["proved", "proved", "open"]


def test_a_plan_may_not_name_the_kata_of_the_review(team):
    team.script(plans=[plan_of(("model", "")).replace("quick", "goal-review"), plan_of(("model", ""))])
    team.plan()
    assert "can't have the kata 'goal-review'" in team.calls("plan")[1]["prompt"]


def test_the_brief_of_a_huge_plan_is_bounded_and_has_the_nearest_bets(team):
    names = [f"part{number}" for number in range(13)]
    bets = [(name, " ".join(names[:number][-1:])) for number, name in enumerate(names)]
    team.script(plans=[plan_of(*bets).replace("Payments", "Payments " * 1500) + "\n## Notes\n" + "Take care. " * 1500])
    team.plan()
    team.approve()
    for name in names[:-1]:
        run = team.bets[f"Add {name}"].run_id
        team.kata.json("next", run)
        team.kata.write(f"{name}.md", "Words.")
        team.kata.json("done", run, "--summary", f"{name} " * 2000)

    prompt = team.kata.json("next", team.bets["Add part12"].run_id)["prompt"]

    assert len(prompt) < 12_000
    assert "Take care." in prompt
    assert prompt.index("- Add part11") < prompt.index("- Add part10") < prompt.index("Left out: ")


def test_a_completed_spike_names_the_command_that_plans_from_it(team):
    outputs = 'for one in $(grep -o "$KATA_OUTPUT_DIR/[a-z-]*\\.md"); do echo Found > $one; done'
    begun = team.kata.json("begin", "Look into orders", "--kata", "spike", "--exec", shlex.join(["sh", "-c", outputs]))
    run = begun["runId"]
    command = f"kata plan {run[:8]}"
    assert (begun["next"], begun["forHuman"]) == ([command], [])
    assert command in team.kata("done", run).out
    assert command in team.kata("run", "drive", run).out
    team.plan()
    team.approve()
    assert "kata plan" not in team.kata("next", team.planning).out


def test_a_project_with_no_goal_has_none_in_its_status(team):
    team.kata.json("begin", "Mend the door")
    assert "goals" not in json.loads(team.kata("--json", "status").out)
