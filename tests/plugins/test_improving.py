"""A proposal changes the method, and follow-through says honestly whether that helped."""

import json

import pytest
from done.team import Team

from support.history import History, made, section

PROMPT = "prompts/quick-change.md"
#: Its first try leaves a file that fails lint, unless its prompt had advice about that check.
WORKER = """
if grep -q '^## The Last Attempt Failed' $PROMPT || sed -n '/^## Learnings/,/^## How/p' $PROMPT | grep -q lint
then rm -f untidy; else touch untidy; fi
echo $CALL > code.txt
"""


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


def play_cycle(team, bets=4):
    kata = team.kata
    kata.json("cycle", "new")
    for number in range(bets):
        kata.json("cycle", "add-bet", "latest", f"Bet {number}", "--kata", "quick")
    kata.json("cycle", "start", "latest")
    kata.json(
        "cycle", "drive", "latest", "--in-place", "--exec", team.worker(f"PROMPT={team.desk}/prompt-$CALL{WORKER}")
    )
    return kata.project().cooldowns.run("latest", strict=True)


def effect(cooldown):
    [change] = section(cooldown, "Follow-through").data["changes"]
    return change


def proposed(kata, change=None):
    """The id of a stored proposal on a gap, which an analyzer of the project's own gives this change."""
    if change:
        adjust = (
            f"def kata_adjust_proposal(proposal):\n    return proposal.replace(change=MethodChange(**{change!r}))\n"
        )
        kata.write(".kata/plugins/ours.py", f"from kata import MethodChange, hookimpl\n@hookimpl\n{adjust}")
        kata.json("plugins", "trust")
    history = History(kata)
    history.gap(history.start("Export")[0], "Nobody checks the migrations")
    return made(history.cool(), "run-gap")[0].id


def test_three_cycles_propose_a_change_count_its_gain_and_lose_that_when_it_is_reverted(team):
    team.configure("project", checks={"lint": "test ! -e untidy"})
    [proposal] = made(play_cycle(team), "friction")
    assert "lint" in team.kata.json("proposal", "show", proposal.id)["diff"]
    change = team.kata.json("proposal", "apply", proposal.id)["id"]

    second = play_cycle(team)
    assert [effect(second)[key] for key in ("prompting", "after")] == [
        {"passed": 0, "runs": 4},
        {"passed": 4, "runs": 4},
    ]
    summary = section(second, "Follow-through").summary
    assert "0 of 4" in summary and "4 of 4 runs" in summary and made(second, "friction") == []

    team.kata.json("method", "revert", change)
    third = play_cycle(team)
    assert effect(third)["sinceRevert"] == {"passed": 0, "runs": 4}
    assert made(third, "friction")
    versions = [cooldown.run_summaries[0].method_version for cooldown in (second, third)]
    assert versions[0] != versions[1] == team.kata.project().method.version()


@pytest.mark.parametrize(("runs", "verdict"), [(1, "too few runs to tell"), (3, "no difference beyond chance")])
def test_a_change_is_not_called_better_without_the_runs_to_show_it(kata, runs, verdict):
    history = History(kata, plugins={"settings": {"follow-through": {"minRuns": 3}}})
    for _ in range(2):
        history.finish(*history.start("A", "B", "C"))
        history.cool()
    kata.json("proposal", "apply", proposed(kata, {"config": {"execution.attempts": 5}}))
    history.finish(*history.start(*"DEF"[:runs]))
    assert effect(history.cool())["verdict"] == verdict


@pytest.mark.parametrize("changes", [False, True])
def test_a_bet_that_finishes_without_changing_anything_is_said_to(kata, changes):
    proposal = kata.project().proposals.get(proposed(kata))
    history = History(kata)
    history.finish(*history.start(accept=[proposal]))
    if changes:
        kata.write(f".kata/{PROMPT}", "Check the migrations.")
    assert ("nothing was changed" in section(history.cool(), "Follow-through").summary) != changes


def test_a_change_of_each_kind_is_shown_applied_once_logged_and_reverted(kata):
    files = {PROMPT: "Mind the migrations.\n", "prompts/new.md": "New.\n", "katas/spike.json": None}
    learnings = {"write-change": "Run the migrations."}
    proposal = proposed(kata, {"files": files, "learnings": learnings, "config": {"project.checks.db": "true"}})
    method = kata.project().method
    before = method.version(), method.texts(), kata.read(".kata/config.json")
    shown = kata("proposal", "show", proposal).out
    for line in (
        "+Mind the migrations.",
        "+project.checks.db",
        "write-change: Run the migrations.",
        "--- a/katas/spike",
    ):
        assert line in shown
    change = kata.json("proposal", "apply", proposal)["id"]
    assert kata.json("proposal", "apply", proposal)["id"] == change
    assert (kata.project().config.project.checks, len(kata.json("knowledge", "query", "--category", "advice"))) == (
        {"db": "true"},
        1,
    )
    kata.json("cooldown", "latest")
    assert kata.json("proposal", "show", proposal)["status"] == "applied"
    assert "Address methodology gaps: Export" in kata("method", "log").out
    assert kata("doctor").code == 0
    kata.json("method", "revert", change[:8])
    assert (method.version(), method.texts(), kata.read(".kata/config.json")) == before
    assert kata.json("proposal", "show", proposal)["status"] == "open"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"files": {"plugins/mine.py": "import os"}}, "can't touch"),
        ({"files": {"prompts/../../outside.md": "Text"}}, ".."),
        ({"files": {"stages/write-change.json": "{"}}, "write-change.json"),
        ({"files": {"stages/write-change.json": None}}, "write-change"),
        ({"files": {PROMPT: None}}, "is missing"),
        ({"files": {"flavors/build.implement.json": None}}, "implement"),
        ({"config": {"execution.attempts": "many"}}, "attempts"),
        ({"config": {"execution.atempts": 2}}, "atempts"),
        ({"learnings": {"no-such-step": "Advice"}}, "no-such-step"),
    ],
)
def test_a_change_that_would_break_the_method_is_refused_whole(kata, change, cause):
    proposal = proposed(kata, {"learnings": {"build": "Harmless"}} | change)
    before = kata.snapshot()
    assert cause in kata.error("proposal", "apply", proposal)["message"]
    assert kata.snapshot() == before


def test_later_edits_are_never_overwritten(kata):
    proposal = proposed(kata, {"files": {PROMPT: "Theirs\n"}, "config": {"execution.attempts": 5}})
    original = (kata.dir / PROMPT).read_text()
    kata.write(f".kata/{PROMPT}", "Mine\n")
    assert kata.error("proposal", "apply", proposal)["code"] == "edited-since"
    kata.write(f".kata/{PROMPT}", original.replace("\n", "\r\n").encode())
    change = kata.json("proposal", "apply", proposal)["id"]
    kata.project().configure({"execution": {"attempts": 6, "rounds": 2}})
    assert "execution.attempts" in kata.error("method", "revert", change)["message"]
    kata.project().configure({"execution": {"attempts": 5}})
    kata.json("method", "revert", change)
    assert (kata.project().config.execution.attempts, kata.project().config.execution.rounds) == (3, 2)


def test_a_setting_that_is_edited_after_the_proposal_is_not_overwritten(kata):
    proposal = proposed(kata, {"config": {"execution.attempts": 5}})
    kata.project().configure({"execution": {"attempts": 9}})
    assert "execution.attempts" in kata.error("proposal", "apply", proposal)["message"]
    assert kata.project().config.execution.attempts == 9
    kata.json("cooldown", "latest")
    kata.project().configure({"execution": {"rounds": 2}})
    assert kata.json("proposal", "apply", proposal)["config"] == {"execution.attempts": {"before": 9, "after": 5}}


def test_a_setting_that_is_edited_during_a_draft_is_not_overwritten(kata):
    kata.project().configure({"execution": {"confidenceThreshold": 0.7}})
    script = f"sed -i s/0.7/0.8/ config.json; sed -i s/0.7/0.9/ {kata.dir}/config.json"
    result = kata("proposal", "draft", proposed(kata), "--exec", f"sh -c '{script}'", "--attempts", 1)
    assert result.code and "confidenceThreshold was edited after" in result.err


def test_a_repeated_cooldown_keeps_a_draft_in_place_of_the_analyzers_change(kata):
    proposal = proposed(kata, {"config": {"execution.attempts": 5}})
    kata.json("proposal", "draft", proposal, "--exec", f"sh -c 'echo Drafted >> {PROMPT}'")
    for _ in range(2):
        kata.json("cooldown", "latest")
    applied = kata.json("proposal", "apply", proposal)
    assert (list(applied["files"]), applied["config"]) == ([PROMPT], {})


def test_a_defect_whose_fix_is_unfinished_is_not_said_to_have_stayed_away(kata):
    history = History(kata)
    [run] = history.start("Export")
    kata.json("gap", "record", run, "It drops the last row", "--severity", "high", "--kind", "defect")
    history.finish(run)
    other, _ = history.start("Other", accept=made(history.cool(), "defect"))
    history.finish(other)
    [finding] = section(history.cool(), "Follow-through").data["proposals"]
    assert (finding["cameBack"], finding["detail"]) == (None, "unknown: its fix is not finished")


def test_only_a_person_may_apply_or_revert(kata, monkeypatch):
    proposal = proposed(kata, {"config": {"execution.attempts": 5}})
    change = kata.json("proposal", "apply", proposal)["id"]
    monkeypatch.setenv("KATA_RUN", "1")
    for command in (["proposal", "apply", proposal], ["method", "revert", change]):
        assert kata.error(*command, code=3)["code"] == "human-required"


def test_an_agent_drafts_a_change_in_a_copy_and_is_told_when_it_breaks_the_method(kata, tmp_path):
    kata.project().configure({"execution": {"confidenceThreshold": 0.7}})
    proposal, before = proposed(kata), kata.project().method.version()
    script = f"""cat > {tmp_path}/prompt
    if grep -q 'Last Attempt Failed' {tmp_path}/prompt
    then rm stages/broken.json; else echo '{{' > stages/broken.json; fi
    grep -q migrations {PROMPT} || echo 'Check the migrations.' >> {PROMPT}
    sed -i 's/"confidenceThreshold": 0.7/"confidenceThreshold": 0.8/' config.json"""
    (tmp_path / "agent.sh").write_text(script)
    drafted = kata.json("proposal", "draft", proposal, "--exec", f"sh {tmp_path}/agent.sh")
    prompt = (tmp_path / "prompt").read_text()
    assert "Nobody checks the migrations" in prompt and "broken.json" in prompt
    assert (list(drafted["change"]["files"]), kata.project().method.version()) == ([PROMPT], before)
    assert drafted["change"]["config"] == {"execution.confidenceThreshold": 0.8}
    kata.json("cooldown", "latest")
    assert kata.json("proposal", "apply", proposal)["files"][PROMPT]["after"].endswith("Check the migrations.\n")


def test_a_draft_that_changes_nothing_is_no_draft(kata):
    proposal = proposed(kata)
    error = kata.error("proposal", "draft", proposal, "--exec", "true", "--attempts", 1, code=3)
    assert "leave the method as it is" in error["message"]
    assert "proposal draft" in kata.error("proposal", "apply", proposal)["hint"]


def test_a_file_that_is_edited_during_a_draft_is_not_overwritten(kata):
    kata.project().configure({"execution": {"confidenceThreshold": 0.7}})
    proposal = proposed(kata)
    script = f"echo Theirs >> {PROMPT}; echo Mine >> {kata.dir / PROMPT}"
    result = kata("proposal", "draft", proposal, "--exec", f"sh -c '{script}'", "--attempts", 1)
    assert result.code and "edited after" in result.err


def test_a_proposed_bet_is_told_its_evidence_and_what_the_earlier_run_found_even_when_carried_over(kata):
    reply = kata.json("begin", "Export", "--kata", "spike")
    kata.write(reply["outputs"][0]["path"], "The map")
    kata.json("gap", "record", reply["runId"], "SQL injection in export", "--severity", "high", "--kind", "defect")
    kata.json("done")
    titles = []
    for _ in range(3):
        kata.json("cooldown", "latest")
        [bet] = kata.json("cycle", "new", "--from", "latest")["cycle"]["bets"]
        [run] = kata.json("cycle", "start", "latest")["runs"]
        prompt = kata.json("next", run["runId"])["prompt"]
        assert "SQL injection in export" in prompt and "code-map.md" in prompt
        titles.append(bet["title"])
    assert titles == ["Fix: SQL injection in export", *["Continue: Fix: SQL injection in export"] * 2]
    kata.json("gap", "record", run["runId"], "Another", "--severity", "low")
    assert "Address methodology gaps: SQL injection in export" in [
        one["description"] for one in kata.json("cooldown", "latest")["proposals"]
    ]


@pytest.mark.parametrize(
    ("text", "is_proposed"),
    [
        ("Verdict: don't build\n\nIt costs too much.", False),
        ("# Pitch\n\n**Recommendation:** Do not build it.", False),
        ("It costs too much, so we should not build this.", False),
        ("Conclusion: not worth building", False),
        ("## No-gos\n\n- Don't build a mobile app.", True),
        ("If we do not build it, users will leave.", True),
        ("The wheel does not build.", True),
    ],
)
def test_a_spike_that_advises_against_building_gets_no_proposal_to_build(kata, text, is_proposed):
    reply = kata.json("begin", "Offline mode", "--kata", "spike")
    while reply["status"] == "ready":
        kata.write(reply["outputs"][0]["path"], text)
        reply = kata.json("done")
    assert ("Build: Offline mode" in json.dumps(kata.json("cooldown", "latest"))) == is_proposed
