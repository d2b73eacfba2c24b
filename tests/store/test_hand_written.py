"""Config, step, flavor and kata files as people and their editors save them."""

import json
import re

import pytest

from support.cli import gate, passes
from support.trial import Trial

FILES = {
    "config": ".kata/config.json",
    "step": ".kata/stages/bake.json",
    "flavor": ".kata/flavors/build.slow.json",
    "kata": ".kata/katas/loaf.json",
}
CLEAN = {
    "config": {
        "project": {"name": "Bäckerei 窯"},
        "execution": {"confidenceThreshold": 0.85},
        "gates": {"allowForce": False, "commandTimeout": 45},
        "flavors": {"default": {"build": "slow"}},
    },
    "step": {
        "type": "bake",
        "stageCategory": "build",
        "description": "Bäckerei 窯, see https://example.invalid/oven",
        "exitGate": gate(passes("exit 0", timeout=45)),
    },
    "flavor": {
        "name": "slow",
        "description": "Bäckerei 窯",
        "stageCategory": "build",
        "steps": [{"stepName": "bake", "stepType": "bake"}],
        "overrides": {"bake": {"confidenceThreshold": 0.85, "humanApproval": False}},
        "resources": {"tools": [{"name": "oven", "purpose": "Heat"}]},
        "synthesisArtifact": "notes",
    },
    "kata": {"name": "loaf", "description": "Bäckerei 窯", "stages": ["plan", "build"], "x-revision": 2},
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian without a mark": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: "// ours\n" + text.replace("{", "{ /* C:\\oven */ // it's hot", 1),
    "trailing commas": lambda text: re.sub(r"\n(\s*[]}])", r",\n\1", text),
    "letter case": lambda text: text.replace('"build"', '"Build"').replace("command-passes", "COMMAND-PASSES"),
    "spaces": lambda text: re.sub(r'"(bake|slow|loaf|build|oven)"', r'" \1 "', text),
    "quoted numbers": lambda text: re.sub(r": (0\.85|45|false)", r': " \1"', text),
    "snake case": lambda text: text.replace("stageCategory", "stage_category").replace("allowForce", "allow_force"),
}


def text_of(kind):
    return json.dumps(CLEAN[kind], indent=2, ensure_ascii=False)


def read(kata, kind):
    from kata.store.state import Store

    store = Store(kata.dir)
    return store.config() if kind == "config" else store.definitions.read(kata.root / FILES[kind])


def refusal(kata, kind, content):
    """The message of a command that needs the file, which must name it and write nothing."""
    kata.json("cycle", "new")
    kata.write(FILES["kata"], CLEAN["kata"])
    kata.json("cycle", "add-bet", "latest", "Bread", "--kata", "loaf")
    path = kata.write(FILES[kind], content)
    before = kata.snapshot()
    error = kata.error(*([kind, "list"] if kind in ("step", "flavor") else ["cycle", "start", "latest"]))
    assert str(path) in error["message"]
    assert kata.snapshot() == before
    return error["message"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "way"), [(kind, way) for kind in FILES for way in SAVED if SAVED[way](text_of(kind)) != text_of(kind)]
)
def test_a_file_reads_the_same_however_it_was_saved(bare, kind, way):
    bare.write(FILES[kind], text_of(kind))
    clean = read(bare, kind)
    bare.write(FILES[kind], SAVED[way](text_of(kind)))
    assert read(bare, kind) == clean
    assert (clean.project.name if kind == "config" else clean.description).startswith("Bäckerei 窯")


def test_a_threshold_saved_by_powershell_raises_the_gate(kata):
    trial = Trial(kata)
    kata.write(FILES["config"], SAVED["utf-16"](SAVED["quoted numbers"](text_of("config"))))
    assert trial.decide(0.8)["lowConfidenceGateCreated"] is True


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('{"name": "a", "name": "b"}', "`name` appears twice"),
        ('{"x-a": {"b": 1, "b": 2,},}', "`b` appears twice"),
        ('{\n"name": "a"\n"type": "b"}', "line 3"),
        ('{\n"name": "é"}'.encode("cp1252"), "line 2 is not valid UTF-8"),
        ('{\n"name": "..\\prompts"}', "line 2: \\p is not an escape"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(kata, kind, content, cause):
    assert cause in refusal(kata, kind, content)


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("config", "0.85", "true", "`execution.confidenceThreshold`: should be a valid number, not True"),
        ("config", "0.85", '"0,85"', "`execution.confidenceThreshold`: should be a valid number"),
        ("config", "0.85", '"nan"', "`execution.confidenceThreshold`"),
        ("config", "0.85", '"85"', "less than or equal to 1"),
        ("step", "45", "true", "`exitGate.conditions[0].timeout`: should be a valid number"),
        ("flavor", "0.85", "false", "`overrides.bake.confidenceThreshold`: should be a valid number"),
        ("config", '"allowForce"', '"allow_force": true, "allowForce"', "`gates.allowForce` is given in two"),
        ("step", '"exitGate"', '"exit_gate": {}, "exitGate"', "`exitGate` is given in two"),
        ("flavor", '"stepType"', '"step_type": "mix", "stepType"', "`steps[0].stepType` is given in two"),
        ("kata", '"stages"', '"Stages": ["review"], "stages"', "`stages` is given in two"),
        ("step", "exitGate", "exitGates", "did you mean `exitGate`"),
        ("step", "exitGate", "ExitGate", "did you mean `exitGate`"),
        ("step", "conditions", "condition", "`condition` but no `conditions`"),
        ("step", "conditions", "checks", "`checks` but no `conditions`"),
        ("flavor", "overrides", "override", "did you mean `overrides`"),
        ("flavor", "humanApproval", "humanAproval", "`overrides.bake.humanAproval`, did you mean `humanApproval`"),
        ("config", "gates", "gate", "did you mean `gates`"),
        ("config", "allowForce", "alowForce", "did you mean `allowForce`"),
        ("config", "confidenceThreshold", "confidenceTreshold", "did you mean `confidenceThreshold`"),
    ],
)
def test_an_ambiguous_value_or_a_slip_that_would_drop_a_gate_is_refused(kata, kind, old, new, cause):
    assert cause in refusal(kata, kind, text_of(kind).replace(old, new))


def test_a_harmless_slip_is_a_warning_with_the_likely_key(kata):
    path = kata.write(FILES["flavor"], text_of("flavor").replace("resources", "resource"))
    result = kata("flavor", "list")
    assert (result.code, result.err) == (0, f"warning: {path}: unknown key `resource`, did you mean `resources`?\n")


def test_a_key_marked_as_the_teams_own_draws_no_warning(kata):
    kata.write(FILES["step"], CLEAN["step"] | {"$schema": "step.json", "x-exitGate": "later"})
    result = kata("step", "list")
    assert (result.code, result.err) == (0, "")
