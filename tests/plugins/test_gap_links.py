"""Gaps have kinds, ids and links, and stop proposing once they are resolved."""

import json

import pytest

from kata_plugins.gaps.known import KnownGaps
from support.history import History, criteria, made, section

PAIRS = "Gaps that may be the same"


@pytest.fixture
def history(kata):
    return History(kata)


def record(kata, run, text, *flags):
    return kata.json("gap", "record", run, text, "--severity", "high", *flags)


def open_gaps(kata):
    return [gap.description for gap in kata.project().gaps.all() if gap.resolved_at is None]


def take_up(history, proposal):
    history.project.cycles.new()
    history.accept(proposal, kata="one-stage")
    return history.project.cycles.start("latest").runs[0].run_id


@pytest.fixture(autouse=True)
def one_stage_kata(kata):
    kata.write(".kata/katas/one-stage.json", json.dumps({"name": "one-stage", "stages": ["build"]}))


def test_a_defect_is_proposed_as_a_fix_until_its_bet_is_finished(kata, history):
    [run] = history.start("Export")
    record(kata, run, "Export drops the last row", "--kind", "defect")
    history.finish(run)
    kata.write(".kata/katas/bug-fix.json", json.dumps({"name": "bug-fix", "stages": ["build"]}))
    first = history.cool()
    [fix] = first.proposals
    assert (fix.description, fix.priority) == ("Fix: Export drops the last row", "high")
    assert (str(fix.suggested_kata), first.run_summaries[0].gap_count) == ("bug-fix", 0)
    assert "high-gap" in criteria(first)

    (kata.root / ".kata/katas/bug-fix.json").unlink()
    history.finish(*history.start("Something else"))
    [again] = made(history.cool(), "defect")
    assert again.suggested_kata is None
    run = take_up(history, again)
    assert open_gaps(kata) == ["Export drops the last row"]
    history.finish(run)
    assert (open_gaps(kata), made(history.cool(), "defect")) == ([], [])


def test_done_takes_a_defect_beside_a_gap_and_a_repeat_adds_neither(kata, history):
    [run] = history.start("Export")
    history.project.stages.start(run, flavors=["quick"])
    for _ in range(2):
        kata("done", run, "--gap", "low", "No docs", "--defect", "high", "It crashes")
    assert [(gap["kind"], gap["severity"]) for gap in kata.json("gap", "list")] == [
        ("method", "low"),
        ("defect", "high"),
    ]


def test_a_gap_stored_without_an_id_has_a_stable_one_that_resolves_it(kata, history):
    [run] = history.start("Old")
    file = kata.root / f".kata/runs/{run}/stages/build/state.json"
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"gaps": [{"description": "No docs", "severity": "low"}]})
    )
    kata.make_old(run)
    [listed] = kata.json("gap", "list")
    assert made(history.cool(), "run-gap")[0].evidence[0].id == listed["id"]
    resolved = kata.json("gap", "resolve", listed["id"][:8])
    assert resolved == kata.json("gap", "resolve", listed["id"]) == kata.json("gap", "list")[0]
    history.gap(history.start("New")[0], "No docs")
    assert made(history.cool(), "cross-gap") == []


def test_links_join_wordings_through_each_other_and_after_their_cooldowns(kata, history):
    ids = []
    for text in ("No step checks migrations", "Schema changes go untested", "Nobody checked the migration"):
        ids.append(history.gap(history.start("A bet")[0], text).id)
        cooldown = history.cool()
    assert made(cooldown, "cross-gap") == []
    [pair] = section(cooldown, PAIRS).data["pairs"]
    assert (pair["id"], pair["otherId"]) == (ids[2], ids[0])
    kata.json(*pair["command"].split()[1:])
    kata.json("gap", "link", ids[1], ids[0])
    cooldown = history.cool()
    assert "3 bets across 3 cycles" in made(cooldown, "cross-gap")[0].rationale
    assert section(cooldown, PAIRS) is None
    assert "new-gap" not in criteria(cooldown)
    assert kata("gap", "list").out.count(ids[0][:8]) == 3


def test_a_finished_bet_resolves_all_its_gaps_and_one_can_still_come_back(kata, history):
    [run] = history.start("Search")
    old = [history.gap(run, f"Hole {number}") for number in range(12)]
    history.finish(run)
    [proposal] = made(history.cool(), "run-gap")
    history.gap(run, "Recorded too late for the proposal")
    run = take_up(history, proposal)
    record(kata, run, "In other words", "--same-as", old[11].id[:8])
    history.finish(run)
    assert sorted(open_gaps(kata)) == ["In other words", "Recorded too late for the proposal"]
    cooldown = history.cool()
    [finding] = section(cooldown, "Follow-through").data["proposals"]
    assert (finding["detail"], finding["changed"]) == ("yes: In other words", False)
    assert made(cooldown, "cross-gap") == []


def test_a_bet_that_was_carried_over_resolves_the_gap_when_it_is_finished(kata, history):
    [run] = history.start("Search")
    history.gap(run, "No docs")
    history.finish(run)
    take_up(history, made(history.cool(), "run-gap")[0])
    run = take_up(history, made(history.cool(), "unfinished")[0])
    assert open_gaps(kata) == ["No docs"]
    history.finish(run)
    assert open_gaps(kata) == []


def test_recording_lists_similar_gaps_and_recording_again_links_one(kata, history):
    run, other = history.start("One", "Two")
    first = record(kata, run, "No step checks migrations")
    history.gap(run, "The fonts are missing")
    second = record(kata, other, "Migration untested")
    assert (first["similar"], second["similar"]) == ([], [{"id": first["id"], "description": first["description"]}])
    linked = record(kata, other, "Migration untested", "--same-as", first["id"][:8])
    assert (linked["id"], linked["sameAs"]) == (second["id"], [first["id"]])


@pytest.mark.parametrize("text", ['a" OR NEAR(x* ^y) words:z', "???", "the", "検索 🙂 \u0301", "x" * 5000])
def test_any_text_is_safe_to_search_for(history, text):
    run, other = history.start("One", "Two")
    history.gap(run, "No docs")
    assert history.project.gaps.with_similar(history.gap(other, text)).similar == []


def test_a_wrong_id_is_refused_and_nothing_is_stored(kata, history):
    [run] = history.start("One")
    gap = history.gap(run, "No docs")
    before = kata.snapshot()
    assert "No gap matches 'zz'" in kata("gap", "record", run, "More", "--severity", "low", "--same-as", "zz").err
    assert "No gap matches 'zz'" in kata("gap", "resolve", "zz").err
    assert "itself" in kata("gap", "link", gap.id, gap.id[:8]).err
    assert kata.snapshot() == before


def test_applying_its_proposals_change_resolves_a_gap_until_that_is_reverted(kata, history):
    change = "MethodChange(config={'execution.confidenceThreshold': 0.9})"
    adjust = f"def kata_adjust_proposal(proposal):\n    return proposal.replace(change={change})\n"
    kata.write(".kata/plugins/ours.py", f"from kata import MethodChange, hookimpl\n@hookimpl\n{adjust}")
    kata.json("plugins", "trust")
    [run] = history.start("Export")
    record(kata, run, "No docs")
    [proposal] = [one for one in kata.json("cooldown", "latest")["proposals"] if one["source"] == "run-gap"]

    def shown():
        commands = (["run", "list", "--json"], ["run", "status", run], ["run", "report", run])
        return ["high gap: No docs" in kata(*command).out for command in commands]

    applied = kata.json("proposal", "apply", proposal["id"])
    assert (open_gaps(kata), shown()) == ([], [False] * 3)
    kata.json("method", "revert", applied["id"])
    assert (open_gaps(kata), shown()) == (["No docs"], [True] * 3)


def test_a_gap_that_recurs_in_the_same_words_is_listed_without_reading_every_run(kata, history, monkeypatch):
    for title in ("Export", "Import", "Search"):
        [run] = history.start(title)
        record(kata, run, "No load test")
        history.finish(run)
        history.cool()
    [listed] = history.project.proposals.all()
    history.project.proposals.dismiss(listed.id)
    monkeypatch.setattr(KnownGaps, "by_run", property(lambda _: pytest.fail("Every run was read.")))
    assert [one.id for one in history.project.proposals.all()] == [listed.id]
