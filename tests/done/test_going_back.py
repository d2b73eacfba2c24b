"""Rework, rejection and questions, by hand and driven."""

import pytest
from done.team import FLAVOR, NEEDS_WORK

BUILD, REVIEW = "write-change", "inspect-change"
FINDS_FAULT = "review 'Verdict: needs work' 'The empty list is not handled.'"
BACK = ("run rework", "--to", "build", "--reason", "Handle the empty list")


def test_needs_work_blocks_and_offers_the_way_back_with_the_findings(team):
    team.build()
    team.review(NEEDS_WORK)
    refusal = team.refused("step complete")
    assert [condition["type"] for condition in refusal["unmet"]] == ["verdict"]
    assert team.kata.follow(refusal["next"][0]).code == 0
    if team.do("step next")["status"] != "ready":
        team.do("stage start")
    reply = team.do("step next")
    assert reply["step"] == BUILD
    assert "The empty list is not handled." in reply["prompt"]


def test_the_driver_asks_the_reviewer_again_for_a_verdict_in_other_words(team):
    team.start("build,review")
    ending = team.drive("[ $CALL = 2 ] && review 'Verdict: LGTM'")
    assert (ending["status"], team.steps) == ("completed", [BUILD, REVIEW, REVIEW])
    assert "gives no clear verdict" in team.prompt(3)


def test_the_driver_takes_needs_work_back_to_build_with_the_findings(team):
    team.start("build,review")
    ending = team.drive(f"[ $CALL = 2 ] && {FINDS_FAULT}")
    assert (ending["status"], ending["round"], team.steps) == ("completed", 2, [BUILD, REVIEW] * 2)
    assert "The empty list is not handled." in team.prompt(3)


def test_the_driver_takes_a_failed_last_check_back_to_build(team):
    team.start("build,review")
    ending = team.drive("case $CALL in 2) touch broken;; 3) rm broken;; esac")
    assert (ending["status"], ending["round"], team.steps) == ("completed", 2, [BUILD, REVIEW] * 2)
    assert "last check" in team.prompt(3).lower()


@pytest.mark.parametrize("fault", [FINDS_FAULT, "touch broken"], ids=["needs work", "last check"])
@pytest.mark.parametrize(("options", "rounds"), [((), 3), (("--rounds", 1), 1)])
def test_after_its_rounds_the_driver_waits_for_a_person(team, fault, options, rounds):
    team.start("build,review")
    script = f"rm -f broken; [ $KATA_STEP = {REVIEW} ] && {fault}"
    for _ in range(2):
        assert (team.drive(script, *options)["status"], team.steps) == ("waiting", [BUILD, REVIEW] * rounds)
    team.answer("approve")
    ending = team.drive("rm -f broken", *options)
    assert (ending["status"], ending["round"]) == ("completed", rounds + 1)


def test_a_bet_does_not_build_on_one_that_needs_work(team):
    kata = team.kata
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "Base", "--gyo", "build,review", "--appetite", 10)
    [base] = kata.project().cycles.get("latest").bets
    kata.json("cycle", "add-bet", "latest", "Top", "--gyo", "build", "--appetite", 10, "--after", base.id)
    kata.json("cycle", "start", "latest")
    worker = team.worker(f"[ $KATA_STEP = {REVIEW} ] && {FINDS_FAULT}")
    endings = kata.error("cycle", "drive", "latest", "--exec", worker, "--rounds", 1, code=3)["runs"]
    assert ([ending["status"] for ending in endings], team.steps) == (["waiting", "waiting"], [BUILD, REVIEW])


def test_a_worker_can_ask_and_the_answer_is_in_its_next_prompt(team):
    team.start()
    script = "[ $CALL = 1 ] && kata ask $KATA_RUN 'Which database?'"
    for _ in range(2):
        ending = team.drive(script, "--attempts", 1)
        assert (ending["status"], team.steps) == ("waiting", [BUILD])
        assert "Which database?" in ending["message"]
    team.answer("approve", "--note", "Use SQLite")
    assert team.drive(script)["status"] == "completed"
    assert "kata ask" in team.prompt(1)
    assert "Which database?" in team.prompt(2)
    assert "Use SQLite" in team.prompt(2)


def test_a_question_asked_again_waits_again(team):
    team.begin()
    for _ in range(2):
        team.do("ask", "May I?")
        assert team.refused("step complete")["code"] == "gate-pending"
        team.answer("approve")


@pytest.mark.parametrize(
    ("options", "redone"),
    [((), [BUILD, REVIEW, "recommend-release"]), (("--to", "review"), [REVIEW, "recommend-release"])],
    ids=["the build", "from review"],
)
def test_a_rejection_is_in_the_prompt_of_what_is_redone_and_the_gate_waits_again(team, options, redone):
    team.ask_for_sign_off()
    team.start("build,review")
    team.drive()
    team.answer("reject", "--reason", "No rollback plan", *options)
    assert (team.drive()["status"], team.steps[3:]) == ("waiting", redone)
    assert "No rollback plan" in team.prompt(4)
    team.answer("approve")
    assert (team.drive()["status"], team.has_fault) == ("completed", False)


def test_only_decisions_rated_poor_are_brought_up_in_the_next_round(team):
    team.begin()
    for choice, outcome in (("pickle", "poor"), ("tomllib", "good")):
        made = team.do("decision record", "--type", "library", "--selected", choice, "--confidence", 0.9)
        team.do("decision update", made["id"], "--outcome", outcome, "--notes", f"Notes on {choice}")
    team.kata.finish(team.run)
    team.do(*BACK)
    team.drive()
    assert "Notes on pickle" in team.prompt(1)
    assert "Notes on tomllib" not in team.prompt(1)
    assert "Handle the empty list" in team.prompt(1)


def test_an_earlier_rounds_work_satisfies_nothing_and_is_all_kept(team):
    team.edit(FLAVOR, lambda flavor: flavor.update(overrides={BUILD: {"humanApproval": True}}))
    team.begin()
    first = team.record("change-notes", "The first notes.\n")
    team.refused("step complete")
    team.answer("approve", "--note", "First approval")
    team.kata.finish(team.run)
    assert team.status == "completed"
    events = (team.root / team.state / "events.jsonl").read_bytes()

    team.do(*BACK)
    if team.do("step next")["status"] != "ready":
        team.do("stage start")
    assert team.status == "running"
    assert "artifact-exists" in team.unmet()
    team.record("change-notes", "The second notes.\n")
    team.kata.write("code.txt", "Newer code.\n")
    checks = len(team.checked)
    team.refused("step complete")
    assert len(team.checked) > checks
    team.answer("approve", "--note", "Second approval")
    team.kata.finish(team.run)

    assert (team.status, team.has_fault) == ("completed", False)
    assert (team.root / team.state / first["filePath"]).read_text() == "The first notes.\n"
    assert [one.note for one in team.kata.project().gates.approved()] == ["First approval", "Second approval"]
    assert (team.root / team.state / "events.jsonl").read_bytes().startswith(events)


@pytest.mark.parametrize("way", ["rework", "reject"])
def test_the_same_content_counts_only_when_it_is_recorded_again(team, way):
    team.begin()
    if way == "rework":
        team.do(*BACK)
    else:
        team.do("gate set", "--gate-id", "look")
        team.answer("reject", "--reason", "Again")
    if team.do("step next")["status"] != "ready":
        team.do("stage start")
    assert team.unmet() == ["artifact-exists"]
    team.record("change-notes")
    team.do("step complete")


def test_stages_before_the_one_redone_stay_done(team):
    team.start("build,review")
    team.drive()
    team.do("run rework", "--to", "review", "--reason", "Look again")
    assert (team.drive()["status"], team.steps) == ("completed", [BUILD, REVIEW, REVIEW])


def test_rework_does_not_get_an_agent_past_a_gate_that_a_person_set(team, monkeypatch):
    team.begin()
    team.do("gate set", "--gate-id", "legal")
    monkeypatch.setenv("KATA_RUN", "x")
    team.kata.error("reject", "legal", "--reason", "No", code=3)
    team.kata(*BACK[0].split(), team.run, *BACK[1:])
    assert [gate["gateId"] for gate in team.gates] == ["legal"]


@pytest.mark.parametrize(("to", "reason"), [("review", "Not reached"), ("plan", "Not in the run"), ("build", " ")])
def test_a_rework_that_makes_no_sense_changes_nothing(team, to, reason):
    team.begin("build,review")
    before = team.kata.snapshot()
    assert team.kata("run", "rework", team.run, "--to", to, "--reason", reason).code in (1, 2)
    assert team.kata.snapshot() == before


def test_an_approval_stores_the_note_the_user_and_the_tree(team):
    team.begin()
    trees = []
    for gate_id, code in (("first", "a"), ("second", "a"), ("third", "b")):
        team.kata.write("code.txt", code)
        team.do("gate set", "--gate-id", gate_id)
        team.answer("approve", "--note", "Read it all")
        stored = team.kata.read(f"{team.state}/stages/build/state.json")["approvedGates"][-1]
        assert (stored["note"], stored["approvedBy"]) == ("Read it all", "Test Lead")
        trees.append(stored["tree"])
    assert trees[0] == trees[1] != trees[2]
