"""The loop from a cycle to ranked proposals needs only the plugins that merge resources, load summaries and analyze."""

from importlib.metadata import entry_points

from support.cli import Kata

NEEDED_HOOKS = {"kata_merge_resources", "kata_load_run_summary", "kata_analyze"}


def tools(**purposes):
    return {"tools": [{"name": name, "purpose": purpose} for name, purpose in purposes.items()]}


def test_a_hand_written_method_goes_from_a_cycle_to_ranked_proposals(tmp_path):
    kata = Kata(tmp_path)
    plugins = entry_points(group="kata.plugins")
    off = [plugin.name for plugin in plugins if NEEDED_HOOKS.isdisjoint(plugin.extras)]
    assert {"conditions", "kata-gaps", "kata-improve", "proposal-rules", "shape-up"} <= set(off)
    kata.write(".kata/config.json", {"plugins": {"disabled": off}})
    step = {"type": "work", "resources": tools(lint="The step's")}
    kata.define("ours", step, resources=tools(lint="The flavor's", profiler="The flavor's"))

    search, login, export = kata.start("Search", "Login", "Export")
    for run in (search, login, export):
        kata.json("stage", "start", run, "--flavor", "ours")
    assert kata.json("step", "next", search)["resources"]["tools"] == [
        {"name": "lint", "purpose": "The step's"},
        {"name": "profiler", "purpose": "The flavor's"},
    ]
    kata.json("gap", "record", search, "No load test", "--severity", "high")
    kata.json("gap", "record", login, "No threat model", "--severity", "low")
    mended = kata.json("gap", "record", export, "No sample data", "--severity", "high")
    kata.json("gap", "resolve", mended["id"])
    kata.json("decision", "record", export, "--type", "format", "--selected", "csv", "--confidence", 0.4)
    for run in (search, login, export):
        assert kata.finish(run)["scope"] == "run"

    cooldown = kata.json("cooldown", "latest", "--strict")
    assert [bet["outcome"] for bet in cooldown["report"]["bets"]] == ["complete"] * 3
    assert [(run["gapCount"], run["avgConfidence"]) for run in cooldown["runSummaries"]] == [
        (1, None),
        (1, None),
        (0, 0.4),
    ]
    assert [(one["priority"], one["description"]) for one in cooldown["proposals"]] == [
        ("high", "Address methodology gaps: Search"),
        ("medium", "Address methodology gaps: Login"),
        ("low", "Review low-confidence decisions: Export"),
    ]
    assert kata.json("proposal", "list") == cooldown["proposals"]
