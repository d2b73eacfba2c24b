import pytest

from kata import Contribution, Resources, Tool, hookimpl


def tools(owner, *names):
    return {"tools": [{"name": name, "purpose": owner} for name in names]}


def owners(resources):
    return [(tool["name"], tool["purpose"]) for tool in resources["tools"]]


@pytest.fixture
def run(kata):
    kata.define(
        "pair",
        {"type": "one", "resources": {**tools("one", "shared", "first"), "agents": [{"name": "fix", "when": "step"}]}},
        {"type": "two", "resources": tools("two", "shared", "second")},
        resources={
            **tools("flavor", "shared", "second", "own"),
            "agents": [{"name": "fix", "when": "always"}],
            "skills": [{"name": "shared"}],
        },
    )
    [run] = kata.start()
    kata.json("stage", "start", run, "--flavor", "pair")
    return run


def test_current_step_wins_then_other_steps_then_the_flavor(kata, run):
    first = kata.json("step", "next", run)["resources"]
    assert owners(first) == [("shared", "one"), ("first", "one"), ("second", "two"), ("own", "flavor")]
    assert (first["agents"], first["skills"]) == ([{"name": "fix", "when": "step"}], [{"name": "shared"}])
    kata.json("step", "complete", run)
    second = kata.json("step", "next", run)["resources"]
    assert owners(second) == [("shared", "two"), ("second", "two"), ("first", "one"), ("own", "flavor")]


def test_prompt_lists_each_resource_once_in_one_section(kata, run):
    prompt = kata.json("step", "next", run)["prompt"]
    assert (prompt.count("## Suggested Resources"), prompt.count("Tool shared"), prompt.count("Tool own")) == (1, 1, 1)


def test_missing_step_definition_is_skipped(kata, run):
    (kata.dir / "stages/two.json").unlink()
    assert ("second", "flavor") in owners(kata.json("step", "next", run)["resources"])


def test_a_deleted_flavor_keeps_its_resources_until_a_new_plan_leaves_the_steps_own(kata, run):
    resources = kata.json("step", "next", run)["resources"]
    (kata.dir / "flavors/build.pair.json").unlink()
    assert kata.json("step", "next", run)["resources"] == resources
    kata.json("run", "replan", run)
    assert owners(kata.json("step", "next", run)["resources"]) == [("shared", "one"), ("first", "one")]


def test_flavor_without_resources_has_empty_lists_and_no_section(kata):
    kata.define("plain", {"type": "bare"})
    [run] = kata.start()
    kata.json("stage", "start", run, "--flavor", "plain")
    reply = kata.json("step", "next", run)
    assert (reply["resources"], reply["prompt"]) == ({"tools": [], "agents": [], "skills": []}, "")


def test_inspect_shows_origins_and_what_is_shadowed(kata, run):
    [flavor] = kata.json("flavor", "inspect", "pair")
    shared = [o for o in flavor["resourceOrigins"] if (o["kind"], o["name"]) == ("tools", "shared")]
    assert [(o["source"], o["shadowed"]) for o in shared] == [("one", False), ("two", True), ("pair", True)]
    assert owners(flavor["mergedResources"])[0] == ("shared", "one")


def test_config_lets_the_flavor_win(kata, run):
    kata.project().configure({"resources": {"onConflict": "flavor"}})
    assert dict(owners(kata.json("step", "next", run)["resources"]))["shared"] == "flavor"


def test_a_plugin_adds_resources_after_the_flavors(kata, run):
    class Team:
        @hookimpl
        def kata_aggregate_resources(self):
            yield Contribution(resources=Resources(tools=[Tool(name="own"), Tool(name="lint")]))

    found = kata.project(team=Team()).steps.next(run).resources.tools
    assert [(tool.name, tool.purpose) for tool in found[-2:]] == [("own", "flavor"), ("lint", "")]


def test_a_plugin_replaces_the_merge(kata, run):
    class FlavorOnly:
        @hookimpl
        def kata_merge_resources(self, contributions):
            return contributions[-1].resources

    found = kata.project(only=FlavorOnly()).steps.next(run).resources.tools
    assert {tool.purpose for tool in found} == {"flavor"}


def test_the_core_merges_nothing_itself(kata, run):
    kata.project().configure({"plugins": {"disabled": ["resources"]}})
    assert kata.json("step", "next", run)["resources"]["tools"] == []
