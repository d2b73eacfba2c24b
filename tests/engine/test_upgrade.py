import json
import tarfile
from pathlib import Path

import pytest
from release.stored import PROJECTS, unpack

import kata_plugins.shape_up
from kata import Blocked, InvalidInput, MethodChange, Methodology, Project, hookimpl

PROMPT = "One\n\nTwo\n\nThree\n"
STEP = '{\n"type": "work",\n\n"description": "Work",\n\n"promptTemplate": "../prompts/work.md"\n}\n'


def flavor(name, step="work"):
    steps = [{"stepName": step, "stepType": step}]
    return {"name": name, "stageCategory": "build", "steps": steps, "synthesisArtifact": "notes"}


class Offer:
    def __init__(self, path):
        self.path = path

    @hookimpl
    def kata_methodologies(self):
        yield Methodology(name="ours", path=self.path)


class Team:
    """A project, and the plugin that offers its methodology."""

    def __init__(self, kata):
        self.kata = kata
        self.plugins = {"ours": Offer(kata.root / "shipped")}
        self.ship({"prompts/work.md": PROMPT, "stages/work.json": STEP, "stages/spare.json": {"type": "spare"}})
        self.ship({"flavors/build.plain.json": flavor("plain")})
        self.init()

    def ship(self, files):
        for name, content in files.items():
            self.kata.write(f"shipped/{name}", content)

    def init(self):
        return Project.init(self.kata.root, methodology="ours", plugins=self.plugins)[1]

    @property
    def method(self):
        return self.kata.project(**self.plugins).method

    def upgrade(self, **options):
        return {file.path: file.action for file in self.method.upgrade(**options).files}

    def text(self, name):
        return (self.kata.dir / name).read_text()


@pytest.fixture
def team(bare):
    return Team(bare)


@pytest.fixture
def old(bare):
    unpack("0.1.0", bare)
    return bare


def method_of(kata):
    return {name: data for name, data in kata.snapshot().items() if not name.startswith("method/changes")}


def test_a_new_project_is_up_to_date_and_logs_nothing(kata):
    assert kata.json("method", "upgrade")["files"] == []
    assert kata.json("method", "log") == []


@pytest.mark.parametrize("saved", [PROMPT, "\ufeff" + PROMPT.replace("\n", "\r\n")], ids=["clean", "bom-crlf"])
def test_an_unedited_file_is_replaced_and_a_new_one_added(team, saved):
    team.kata.write(".kata/prompts/work.md", saved)
    team.ship({"prompts/work.md": "New\n", "prompts/more.md": "More\n"})
    assert team.upgrade() == {"prompts/more.md": "added", "prompts/work.md": "replaced"}
    assert (team.text("prompts/work.md"), team.text("prompts/more.md")) == ("New\n", "More\n")
    assert (team.upgrade(), len(team.method.log())) == ({}, 1)


def test_edits_to_different_lines_are_merged_release_after_release(team):
    team.kata.write(".kata/prompts/work.md", "Mine é\r\n\r\nTwo\r\n\r\nThree")
    for last in ("Third", "Last"):
        team.ship({"prompts/work.md": PROMPT.replace("Three", last)})
        assert team.upgrade() == {"prompts/work.md": "merged"}
        assert team.text("prompts/work.md") == f"Mine é\n\nTwo\n\n{last}\n"


@pytest.mark.parametrize(("choice", "text"), [("keep", "Mine\n"), ("take", "Theirs\n")])
def test_a_conflict_is_untouched_and_stays_behind_until_it_is_settled(team, choice, text):
    team.kata.write(".kata/prompts/work.md", "Mine\n")
    team.ship({"prompts/work.md": "Theirs\n", "prompts/more.md": "More\n"})
    assert team.upgrade() == {"prompts/more.md": "added", "prompts/work.md": "conflict"}
    assert (team.text("prompts/work.md"), team.method.behind()) == ("Mine\n", ["prompts/work.md"])
    assert "+Theirs" in team.method.upgrade(dry_run=True).files[0].diff
    team.upgrade(**{choice: [".kata/prompts/work.md"]})
    assert (team.text("prompts/work.md"), team.method.behind(), team.upgrade()) == (text, [], {})


def test_a_clean_merge_that_is_no_valid_step_is_a_conflict(team):
    base = STEP.replace('"Work",', '"Work",\n"learningHooks": [\n\n"a"\n\n],')
    team.ship({"stages/work.json": base})
    team.upgrade()
    mine = base.replace('"a"\n\n]', '"a"\n\n,"b"]')
    team.kata.write(".kata/stages/work.json", mine)
    team.ship({"stages/work.json": base.replace('"learningHooks"', '"artifacts"').replace('"a"', '{"name": "a"}')})
    team.ship({"prompts/work.md": "New\n"})
    result = team.method.upgrade()
    assert [file.action for file in result.files] == ["replaced", "conflict"]
    assert "would be broken" in result.files[1].conflict
    assert team.text("stages/work.json") == mine


def test_a_deleted_file_stays_deleted_until_it_is_taken(team):
    (team.kata.dir / "stages/spare.json").unlink()
    assert team.init().created == []
    team.ship({"stages/spare.json": {"type": "spare", "description": "New"}})
    assert team.upgrade() == {"stages/spare.json": "deleted"}
    assert team.init().created == []
    assert team.upgrade(take=["stages/spare.json"]) == {"stages/spare.json": "added"}
    assert "New" in team.text("stages/spare.json")


def test_what_needs_a_deleted_step_is_not_added(team):
    team.method.delete_step("spare")
    kata = {"name": "k", "stages": ["build"], "flavorHints": {"build": {"recommended": ["extra"]}}}
    team.ship({"flavors/build.extra.json": flavor("extra", "spare"), "katas/k.json": kata, "prompts/work.md": "New"})
    actions = {"flavors/build.extra.json": "conflict", "katas/k.json": "conflict", "prompts/work.md": "replaced"}
    assert team.upgrade() == actions


def test_a_file_that_is_no_longer_shipped_stays(team):
    (team.kata.root / "shipped/stages/spare.json").unlink()
    assert team.upgrade() == {"stages/spare.json": "retired"}
    assert ("spare" in team.text("stages/spare.json"), team.upgrade()) == (True, {})


def test_a_new_stage_comes_with_its_flavor(team):
    team.ship({"config.json": {"stages": [{"name": "deploy", "kind": "build"}]}})
    team.ship({"flavors/deploy.go.json": flavor("go") | {"stageCategory": "deploy"}})
    assert team.upgrade() == {"flavors/deploy.go.json": "added"}
    listed = team.kata.json("stage", "list")
    assert [stage["name"] for stage in listed] == ["research", "plan", "build", "deploy", "review"]
    assert (listed[3]["kind"], listed[3]["flavors"]) == ("build", ["go"])


def test_without_a_base_a_file_that_differs_is_a_conflict(team):
    (team.kata.dir / "method/base.json").unlink()
    team.ship({"prompts/work.md": "New\n"})
    team.init()
    assert team.upgrade() == {"prompts/work.md": "conflict"}


def test_init_leaves_a_file_that_is_not_text(team):
    team.kata.write(".kata/prompts/more.md", b"\x89PNG\0\xff")
    team.ship({"prompts/more.md": "More\n"})
    assert team.init().created == []


def test_only_a_person_upgrades_and_no_proposal_edits_the_base(team, monkeypatch):
    with pytest.raises(InvalidInput, match="can't touch"):
        team.method.check(MethodChange(files={"method/base.json": "{}"}))
    team.ship({"prompts/work.md": "New\n"})
    monkeypatch.setenv("KATA_RUN", "any")
    assert team.upgrade(dry_run=True) == {"prompts/work.md": "replaced"}
    with pytest.raises(Blocked):
        team.upgrade()
    assert team.text("prompts/work.md") == PROMPT


def test_a_misspelt_file_is_refused(kata):
    assert "prompts/nope.md" in kata.error("method", "upgrade", "--keep", "prompts/nope.md")["message"]


def test_the_shipped_archive_holds_what_the_first_release_installed():
    stored = json.loads((PROJECTS / "0.1.0.json").read_bytes())
    with tarfile.open(Path(kata_plugins.shape_up.__file__).with_name("method-0.1.0.tar.gz")) as archive:
        texts = {one.name: archive.extractfile(one).read().decode() for one in archive if one.isfile()}
    assert len(texts) == 36
    assert texts == {name: stored[name] for name in texts}


def test_a_project_of_the_first_release_gets_this_ones_method_and_can_go_back(old, tmp_path):
    before = method_of(old)
    assert "kata method upgrade" in old("doctor").out
    assert "+++ b/katas/quick.json" in old("method", "diff").out
    assert method_of(old) == before

    done = old.json("method", "upgrade")
    assert {file["action"] for file in done["files"]} == {"added", "replaced"}
    (tmp_path / "fresh").mkdir()
    fresh, result = Project.init(tmp_path / "fresh")
    for name in [name for name in result.created if not name.startswith(".")]:
        assert (old.dir / name).read_bytes() == (fresh.kata_dir / name).read_bytes()
    assert "skill/skill.md" in result.created
    assert "kata method upgrade" not in old("doctor").out

    old.json("method", "revert", done["changeId"])
    assert method_of(old) == before


def test_init_neither_restores_an_old_projects_deleted_file_nor_hides_that_it_is_behind(old):
    (old.dir / "katas/spike.json").unlink()
    assert "kata method diff" in old("init").out
    assert not (old.dir / "katas/spike.json").exists()
    assert "stages/write-change.json" in old.project().method.behind()
    assert "conflict" not in {file["action"] for file in old.json("method", "upgrade")["files"]}


@pytest.mark.parametrize("command", ["init", "method upgrade"])
def test_a_teams_own_flavor_is_not_doubled_by_a_new_one_of_its_name(old, command):
    old.write(".kata/flavors/quick.json", flavor("quick", "write-change"))
    old.json(*command.split())
    [found] = old.json("flavor", "inspect", "quick")
    assert found["steps"][0]["stepType"] == "write-change"
    assert (old.dir / "stages/quick-change.json").exists()


def test_a_run_under_way_finishes_after_an_upgrade(old):
    [run] = [bet.run_id for bet in old.project().cycles.get("Second").bets if bet.description == "Schema"]
    old.json("method", "upgrade")
    for gate in old.json("gate", "list"):
        old.json("approve", gate["gateId"])
    assert old.finish(run)["status"] == "complete"
