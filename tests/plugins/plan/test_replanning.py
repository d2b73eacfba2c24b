"""A worker reopens its goal's plan."""

from support.cli import git
from support.goal import GOAL, plan_of

FIRST = plan_of(("model", ""), ("cart", "model"), ("checkout", "cart"))
SPLIT = plan_of(("model", ""), ("basket", "model"), ("prices", "basket"), ("checkout", "prices"))


def ask_for_a_new_plan(team, *later_plans):
    team.script(plans=[FIRST, *later_plans], too_large=["cart"])
    team.plan()
    team.approve()
    team.drive(code=3)
    team.drive(code=3)


def test_the_planner_gets_the_objection_and_todays_code_and_the_person_sees_the_difference(team):
    ask_for_a_new_plan(team, SPLIT)
    call = team.calls("plan")[1]
    assert "The cart is two things." in call["prompt"]
    assert "model.py" in call["files"]
    assert "-### B2: Add cart" in team.plan_gate.reason
    assert "+### B2: Add basket" in team.plan_gate.reason
    before = team.bets
    team.approve()
    assert set(team.bets) == {"Add model", "Add basket", "Add prices", "Add checkout"}
    assert [team.bets[title].id == before[title].id for title in ("Add model", "Add checkout")] == [True, True]
    assert team.bets["Add prices"].id in team.bets["Add checkout"].after
    assert (team.kata.project().runs.get(before["Add cart"].run_id).status, team.gates) == ("failed", [])


def test_a_new_plan_must_keep_the_bets_that_have_begun(team):
    ask_for_a_new_plan(team, SPLIT.replace("Add model", "Add schema"), SPLIT.replace("module model", "model"), SPLIT)
    *_, dropped, changed = (call["prompt"] for call in team.calls("plan"))
    assert "'Add model' has begun, so it must stay in the plan" in dropped
    assert "'Add model' has begun, so it can't change" in changed


def test_a_plan_that_keeps_the_bet_lets_its_worker_go_on(team):
    ask_for_a_new_plan(team, FIRST)
    assert "It is the same as the plan that you approved." in team.plan_gate.reason
    team.approve()
    team.drive()
    assert "keeps this bet as it is" in team.calls("cart")[1]["prompt"]
    assert (team.root / "checkout.py").exists()


def test_the_planner_gets_todays_code_in_a_worktree_that_was_left(team):
    team.script(plans=[plan_of(("cart", ""))], too_large=["cart"])
    team.plan()
    team.approve()
    team.drive("--worktree", code=3)
    team.kata.write("merged.py", "")
    git(team.root, "add", "merged.py")
    git(team.root, "commit", "-m", "Merge other work")
    team.drive("--worktree", code=3)
    assert "merged.py" in team.calls("plan")[1]["files"]


def plan_by_hand(team, plan):
    """Hand a plan in, and leave it waiting for its approval."""
    team.kata.json("next", team.planning)
    team.draft.parent.mkdir(parents=True, exist_ok=True)
    team.draft.write_text(plan)
    team.kata.error("done", team.planning, code=3)


def begin_by_hand(team, plan, *titles):
    """Have a plan approved, begin some of its bets, and return their runs."""
    team.planning = team.kata.json("plan", GOAL)["runId"]
    plan_by_hand(team, plan)
    team.approve()
    return [team.kata.json("next", team.bets[title].run_id)["runId"] for title in titles]


def test_a_bet_that_asks_for_a_prerequisite_starts_afresh_after_it(team):
    [cart] = begin_by_hand(team, plan_of(("cart", "")), "Add cart")
    team.kata("ask", cart, "--replan", "It needs a stock first.")
    plan_by_hand(team, plan_of(("cart", "stock"), ("stock", "")))
    team.approve()
    assert team.kata.project().steps.next(team.bets["Add cart"].run_id).waiting_for == "prerequisite"


def test_a_new_bet_waits_for_a_running_one_that_shares_its_file(team):
    begin_by_hand(team, plan_of(("cart", "")), "Add cart")
    team.kata.json("run", "rework", team.planning, "--to", "plan", "--reason", "Add a stock.")
    plan_by_hand(team, plan_of(("stock", ""), ("cart", "")).replace("Files: stock.py", "Files: cart.py"))
    team.approve()
    assert team.bets["Add cart"].id in team.bets["Add stock"].after


def test_an_approval_answers_only_the_objections_that_it_showed(team):
    plan = plan_of(("model", ""), ("cart", ""), ("stock", ""))
    model, cart, stock = begin_by_hand(team, plan, "Add model", "Add cart", "Add stock")
    team.kata("ask", model, "--replan", "Too large.\n  $ touch ran")
    team.kata("ask", cart, "--replan", "The cart is two things.")
    plan_by_hand(team, plan)
    team.kata("ask", stock, "--replan", "There is no stock.")
    assert "says: Too large. $ touch ran\n" in team.plan_gate.reason
    assert "The cart is two things." in team.plan_gate.reason
    team.approve()
    assert [gate.run_id for gate in team.gates] == [stock]
    assert team.kata.json("status")["goals"][0]["plan"] == "reopened"


def test_the_approved_plan_stands_if_the_new_one_is_given_up(team):
    ask_for_a_new_plan(team, SPLIT)
    team.kata.json("run", "fail", team.planning, "--reason", "The old plan will do.")
    assert team.kata.json("status")["goals"][0]["plan"] == "approved"
    team.kata.json("approve", "--note", "Go on.")
    team.drive(code=3)
    [goal] = team.kata.json("status")["goals"]
    assert (goal["landed"], [line["state"] for line in goal["acceptance"]]) == (3, ["proved"] * 3)


def test_the_bets_wait_again_if_planning_that_was_given_up_is_sent_back(team):
    begin_by_hand(team, FIRST)
    model = team.bets["Add model"].run_id
    for _ in range(2):
        team.kata.json("run", "rework", team.planning, "--to", "plan", "--reason", "Add a stock.")
        assert team.kata.project().steps.next(model).waiting_for == "prerequisite"
        team.kata.json("run", "fail", team.planning, "--reason", "The old plan will do.")
        assert team.kata.project().steps.next(model).waiting_for != "prerequisite"


def test_a_bet_that_stops_waiting_is_still_part_of_the_goal(team):
    begin_by_hand(team, FIRST)
    team.kata.json("cycle", "update-bet", team.bets["Add cart"].id, "--no-after")
    assert team.kata.json("status")["goals"][0]["bets"] == 3


def test_a_cooldown_carries_over_only_the_work_that_is_left(team):
    begin_by_hand(team, plan_of(("cart", "")))
    team.kata.json("run", "rework", team.planning, "--to", "plan", "--reason", "Call it a basket.")
    plan_by_hand(team, plan_of(("basket", "")))
    team.approve()
    sections = team.kata.json("cooldown", team.cycle.id)["sections"]
    [unfinished, *_] = next(one for one in sections if one["title"] == "Convergence")["data"]["criteria"]
    assert "Add basket" in str(unfinished["evidence"]) and "Add cart" not in str(unfinished["evidence"])
    team.kata.json("cycle", "new", "--from", team.cycle.id)
    bets = team.kata.project().cycles.get("latest").bets
    assert [bet.label for bet in bets] == ["Now unblocked: Add basket"]
