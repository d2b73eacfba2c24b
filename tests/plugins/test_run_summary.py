import shutil

import pytest

from kata import RunSummary, hookimpl


def summaries(kata):
    return kata.json("cooldown", "latest")["runSummaries"]


def test_summary_tallies_every_stage_in_the_order_of_the_bets(kata):
    busy, idle = kata.start("Busy", "Idle", stages="plan,build")
    for stage, severity, confidence in [("plan", "high", 0.7), ("build", "low", 0.8), ("build", "low", 0.9)]:
        kata.json("gap", "record", busy, f"Gap {confidence}", "--severity", severity, "--stage", stage)
        choice = ("--type", "retry", "--selected", "a", "--confidence", confidence)
        kata.json("decision", "record", busy, "--stage", stage, *choice)
    kata.finish(busy)
    paths = [artifact["filePath"] for artifact in kata.json("artifact", "list", "--run", busy)]
    assert len(paths) > 1
    keys = ("runId", "stagesCompleted", "gapCount", "gapsBySeverity", "avgConfidence", "artifactPaths")
    assert [[summary[key] for key in keys] for summary in summaries(kata)] == [
        [busy, 2, 3, {"low": 2, "medium": 0, "high": 1}, 0.8, paths],
        [idle, 0, 0, {"low": 0, "medium": 0, "high": 0}, None, []],
    ]


def test_bet_without_a_run_is_skipped_quietly(kata):
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "Unstarted")
    result = kata("--json", "cooldown", "latest")
    assert (result.code, result.data["runSummaries"], result.err) == (0, [], "")


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, lambda run: (run / "events.jsonl").write_text("{")], ids=["missing", "unreadable"]
)
def test_lost_run_is_skipped_with_a_warning(kata, damage):
    lost, sound = kata.start("Lost", "Sound")
    damage(kata.dir / "runs" / lost)
    result = kata("--json", "cooldown", "latest")
    assert [summary["runId"] for summary in result.data["runSummaries"]] == [sound]
    assert [run["runId"] for run in result.data["damagedRuns"]] == [lost]
    assert "'Lost'" in result.err


def test_a_missing_state_file_changes_no_summary(kata):
    [run] = kata.start(stages="plan,build")
    (kata.dir / f"runs/{run}/stages/build/state.json").unlink()
    assert [(one["stagesCompleted"], one["stagesTotal"]) for one in summaries(kata)] == [(0, 2)]


def test_plugin_replaces_summary_loading(kata):
    class Imported:
        @hookimpl
        def kata_load_run_summary(self, bet, run_dir):
            if bet.description == "Imported":
                return RunSummary(bet_id=bet.id, run_id=run_dir.name, avg_confidence=0.25)
            return None

    kata.start("Imported", "Native")
    result = kata.project(imported=Imported()).cooldowns.run("latest")
    assert [(one.avg_confidence, one.stages_total) for one in result.run_summaries] == [(0.25, 0), (None, 1)]
    assert result.proposals[-1].description == "Review low-confidence decisions: Imported"


def test_there_are_no_summaries_with_the_plugin_disabled(kata):
    kata.start()
    assert len(summaries(kata)) == 1
    kata.write(".kata/config.json", {"plugins": {"disabled": ["run-summary"]}})
    assert summaries(kata) == []
