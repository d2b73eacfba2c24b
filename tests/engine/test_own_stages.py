import pytest

from kata import InvalidInput, Methodology, Project
from support.cli import Kata, gate, passes
from support.plugins import plugin

DEPLOY = {"name": "deploy", "kind": "build"}
SHIP = {"type": "ship", "stageCategory": "deploy", "artifacts": [{"name": "notes"}], "exitGate": gate(passes("true"))}


@pytest.fixture
def team(kata):
    kata.project().configure({"stages": [DEPLOY], "flavors": {"default": {"deploy": "rollout"}}})
    kata.define("rollout", SHIP, stage="deploy")
    return kata


@pytest.fixture
def method(tmp_path):
    """A methodology's folder, as the `.kata` of a project."""
    method = Kata(tmp_path / "method")
    method.define("rollout", SHIP, stage="deploy")
    method.write(".kata/katas/release.json", {"name": "release", "stages": ["deploy"]})
    defaults = {"stages": [DEPLOY], "flavors": {"default": {"deploy": "rollout"}}, "gates": {"allowForce": False}}
    method.write(".kata/config.json", defaults)
    return method


def install(method, kata):
    ours = plugin(methodologies=lambda: [Methodology("ours", method.dir)])
    return Project.init(kata.root, methodology="ours", plugins={"ours": ours})[0]


def test_a_teams_stage_works_wherever_the_four_do(team):
    [run] = team.start("Ship it", stages="plan,Deploy,review")
    team.json("knowledge", "add", "Deploy before noon", "--stage", "deploy")
    team.json("stage", "skip", run, "--reason", "Planned already")
    team.json("stage", "start", run)
    assert "Deploy before noon" in team.json("step", "next", run)["prompt"]
    team.json("decision", "record", run, "--type", "region", "--selected", "eu", "--stage", "deploy")
    team.json("gap", "record", run, "No rollback", "--severity", "low")
    team.json("usage", "record", run, "--input-tokens", 1, "--output-tokens", 2)
    assert team.finish(run)["scope"] == "run"

    cooldown = team.json("cooldown", "latest", "--strict")
    plan, deploy, _ = cooldown["runSummaries"][0]["stageDetails"]
    assert (plan["kind"], deploy["category"], deploy["kind"]) == ("plan", "deploy", "build")
    assert (deploy["decisionCount"], deploy["artifactCount"], len(deploy["gaps"])) == (1, 1, 1)
    [by_stage] = [section for section in cooldown["sections"] if section["title"] == "Decisions by stage"]
    assert by_stage["rows"] == [["plan", 0], ["deploy", 1], ["review", 0]]
    # It has built something, so nobody proposes to build it.
    assert "dependency" not in {proposal["source"] for proposal in cooldown["proposals"]}
    assert "deploy" in team("report", "latest").out.lower()
    assert [flavor["name"] for flavor in team.json("flavor", "list", "--stage", "deploy")] == ["rollout"]
    assert team.json("flavor", "validate", "rollout")["valid"]
    assert "deploy" in team.json("schema", "kata")["properties"]["stages"]["items"]["enum"]
    assert team.json("doctor")["findings"] == []


def test_a_long_decision_log_of_a_teams_stage_is_read_whole(team):
    [run] = team.start(stages="deploy")
    team.json("decision", "record", run, "--type", "region", "--selected", "eu")
    log = team.dir / f"runs/{run}/decisions.jsonl"
    log.write_text(log.read_text() * 1000)
    assert team.json("cooldown", "latest")["runSummaries"][0]["stageDetails"][0]["decisionCount"] == 1000


def test_a_finished_run_keeps_its_stages_kind_when_the_config_loses_the_stage(team):
    done, left = team.start("Done", "Left", stages="deploy")
    team.finish(done)
    team.write(".kata/config.json", {})
    assert team.json("cooldown", "latest")["runSummaries"][0]["stageDetails"][0]["kind"] == "build"
    faults = [found for found in team("--json", "doctor").data["findings"] if "still to do" in found["problem"]]
    assert [left in fault["file"] for fault in faults] == [True]


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([{"name": "deploy", "kind": "ship"}], "stages[0].kind"),
        ([{"name": "deploy"}], "stages[0].kind"),
        ([{"name": "Build", "kind": "build"}], "already has a stage"),
        ([DEPLOY, DEPLOY], "already has a stage"),
        *(([{"name": name, "kind": "build"}], "a stage's name") for name in ("../up", "a,b", "a.b", "go live", "con")),
    ],
)
def test_a_bad_stage_in_the_config_is_an_error_that_says_why(kata, stages, cause):
    kata.write(".kata/config.json", {"stages": stages})
    assert cause in kata.error("status")["message"]


def test_a_stage_that_the_project_lacks_is_refused_wherever_it_is_named(kata):
    kata.json("cycle", "new")
    step = kata.write("ship.json", SHIP)
    kata.write(".kata/katas/release.json", {"name": "release", "stages": ["deploy"]})
    for command in (
        ["cycle", "add-bet", "latest", "Ship", "--stages", "build,deploy"],
        ["cycle", "add-bet", "latest", "Ship", "--kata", "release"],
        ["step", "create", "--from-file", step],
    ):
        assert "'deploy' is not one of the stages research, plan" in kata.error(*command)["message"]
    kata.write(".kata/config.json", {"flavors": {"default": {"deploy": "rollout"}}})
    assert "`flavors.default`: 'deploy'" in kata.error("status")["message"]


def test_a_methodology_brings_its_stages_and_defaults(method, bare):
    config = install(method, bare).config
    assert (config.stage_kind("deploy"), config.gates.allow_force) == ("build", False)
    assert bare.finish(bare.start(stages="deploy")[0])["scope"] == "run"


def test_a_methodologys_defaults_never_replace_what_the_project_has_set(method, kata):
    own = {"stages": [{"name": "audit", "kind": "review"}], "gates": {"allowForce": True}}
    kata.project().configure(own)
    for _ in range(2):
        config = install(method, kata).config
        assert ([stage.name for stage in config.stages], config.gates.allow_force) == (["audit", "deploy"], True)
        assert config.project.test_command == "exit 0"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", {"stages": [{"name": "deploy", "kind": "ship"}]}, "config.json: `stages[0].kind`"),
        ("config.json", {}, "'deploy' is not one of the stages"),
        ("config.json", {"stages": [DEPLOY], "flavors": {"default": {"deploy": "gone"}}}, "'gone', is not defined"),
        ("stages/ship.json", "{", "method/.kata/stages/ship.json"),
        ("stages/ship.json", None, "the type 'ship', which is not defined"),
        ("stages/ship.json", SHIP | {"exitGate": gate({"type": "command-passes"})}, "needs `command`"),
        ("katas/release.json", {"name": "release", "stages": []}, "release.json"),
    ],
)
def test_init_refuses_a_methodology_that_does_not_validate_and_writes_nothing(method, bare, name, content, cause):
    path = method.write(f".kata/{name}", content)
    if content is None:
        path.unlink()
    with pytest.raises(InvalidInput, match="Methodology ours is not valid") as refusal:
        install(method, bare)
    assert cause in refusal.value.message
    assert not bare.dir.exists()
