import pytest

from support.cli import exists, gate

NOTES = {"type": "write", "artifacts": [{"name": "notes"}]}
FLAVOR = {
    "name": "brisk",
    "stageCategory": "build",
    "steps": [{"stepName": "write", "stepType": "write"}],
    "synthesisArtifact": "notes",
}


def test_created_definitions_can_be_listed_inspected_and_validated(kata):
    kata.json("step", "create", "--from-file", kata.write("step.json", NOTES).name)
    kata.json("flavor", "create", "--from-file", kata.write("flavor.json", FLAVOR).name)
    assert kata.read(".kata/flavors/build.brisk.json") == FLAVOR
    assert [step["type"] for step in kata.json("step", "list", "--type", "write")] == ["write"]
    assert kata.json("step", "inspect", "write")[0]["artifacts"] == [{"name": "notes", "required": True}]
    assert "brisk" in kata("flavor", "list", "--stage", "build").out
    assert "brisk" not in kata("flavor", "list", "--stage", "plan").out
    assert kata.json("flavor", "validate", "brisk")["valid"]
    assert "command-passes: {{testCommand}}" in kata("step", "inspect", "write-change").out


def test_create_overwrites_only_when_asked(kata):
    kata.json("step", "create", "--from-file", kata.write("step.json", NOTES))
    changed = kata.write("step.json", {**NOTES, "description": "New"})
    assert kata.error("step", "create", "--from-file", changed)["code"] == "exists"
    assert kata.json("step", "create", "--from-file", changed, "--replace")["description"] == "New"


def test_flavor_file_without_the_stage_prefix_is_read(kata):
    kata.write(".kata/flavors/brisk.json", FLAVOR)
    assert kata.json("flavor", "inspect", "brisk")[0]["stageCategory"] == "build"
    kata.write(".kata/flavors/build.brisk.json", FLAVOR)
    assert "defines the same flavor" in kata.error("flavor", "list")["message"]


@pytest.mark.parametrize(
    ("steps", "fields", "fault"),
    [
        ([NOTES], {"overrides": {"typo": {"timeout": 1}}}, "'typo', which is not one of its steps"),
        ([NOTES], {"synthesisArtifact": "other"}, "No step declares the synthesis artifact 'other'"),
        ([{"type": "read", "entryGate": gate(exists("notes"))}, NOTES], {}, "comes only later"),
        ([{**NOTES, "exitGate": gate({"type": "command-passes"})}], {}, "needs `command`"),
        ([], {"steps": FLAVOR["steps"]}, "'write', which is not defined"),
    ],
)
def test_invalid_flavor_exits_1_and_says_why(kata, steps, fields, fault):
    for step in steps:
        kata.write(f".kata/stages/{step['type']}.json", step)
    refs = [{"stepName": step["type"], "stepType": step["type"]} for step in steps]
    kata.write(".kata/flavors/build.brisk.json", {**FLAVOR, "steps": refs, **fields})
    result = kata("flavor", "validate", "brisk", "--json")
    assert (result.code, result.data["valid"]) == (1, False)
    assert fault in result.data["errors"][0]


def test_input_from_an_earlier_stage_is_only_a_warning(kata):
    kata.define("brisk", {**NOTES, "entryGate": gate(exists("pitch-document"))})
    assert "earlier stage" in kata.json("flavor", "validate", "brisk")["warnings"][0]


def test_flavor_name_in_two_stages_needs_the_stage(kata):
    kata.define("brisk", NOTES)
    kata.define("brisk", NOTES, stage="plan")
    assert kata.error("flavor", "inspect", "brisk")["code"] == "ambiguous"
    assert kata.json("flavor", "inspect", "brisk", "--stage", "Plan")[0]["stageCategory"] == "plan"
