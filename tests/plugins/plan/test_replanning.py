"""A worker reopens its goal's plan."""

from support.goal import plan_of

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
