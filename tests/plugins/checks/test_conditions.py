import pytest

from support.cli import exists, gate, git, passes
from support.trial import Trial, work

SCHEMA = {"type": "object", "required": ["size"], "properties": {"size": {"type": "integer"}}}


def test_an_artifact_is_known_by_its_name_else_its_stem(kata):
    run = Trial(kata, work(exit=gate(exists("plan"), exists("notes"))))
    run.record("plan.md", "One", "--name", "notes")
    assert [c["detail"] for c in run.refused("step complete")["unmet"]] == ["The run has no file named 'plan'."]
    run.record("plan.txt")
    assert run.do("step complete")["status"] == "completed"


def test_an_artifact_counts_anywhere_in_the_run_while_its_file_is_there(kata):
    run = Trial(kata, work(exit=gate(exists("plan"))), stages="build,review")
    (kata.root / run.path / run.record("plan.md")["filePath"]).unlink()
    assert run.unmet() == ["artifact-exists"]
    run.record("plan.md", "Two", "--stage", "review")
    assert run.do("step complete")["status"] == "completed"


@pytest.mark.parametrize(("command", "status"), [("step complete", "ready"), ("flavor skip --reason x", "waiting")])
def test_a_predecessor_must_be_completed_not_skipped(kata, command, status):
    run = Trial(kata, work(entry=gate({"type": "predecessor-complete", "predecessorType": "extra"})))
    run.add_flavor()
    assert run.unmet("step start", "--flavor", "main") == ["predecessor-complete"]
    run.do(command, "--flavor", "other")
    assert run.do("step next")["status"] == status


def test_a_condition_without_its_subject_or_of_an_unknown_type_fails(kata):
    types = ["artifact-exists", "predecessor-complete", "command-passes", "schema-valid", "invented"]
    assert Trial(kata, work(exit=gate(*({"type": name} for name in types)))).unmet() == types


@pytest.mark.parametrize(
    ("schema", "content", "fault"),
    [
        (SCHEMA, {"size": "big"}, "at $.size, 'big' is not of type 'integer'"),
        ("size.schema", {}, "'size' is a required property"),
        (SCHEMA, "{size: 1}", "JSON"),
        (None, {}, "gives a `schema`"),
        ({"type": "nonsense"}, {}, "itself invalid"),
        ({"$ref": "urn:absent"}, {}, "not within the schema"),
    ],
)
def test_schema_valid_says_what_is_wrong(kata, schema, content, fault):
    kata.write(".kata/stages/size.schema", SCHEMA)
    run = Trial(kata, work(exit=gate({"type": "schema-valid", "artifactName": "data", "schema": schema})))
    run.record("data.json", content)
    assert fault in run.refused("step complete")["unmet"][0]["detail"]


def test_schema_valid_judges_the_newest_version(kata):
    run = Trial(kata, work(exit=gate({"type": "schema-valid"}), artifacts=[{"name": "data", "schema": SCHEMA}]))
    run.record("data.json", {"size": 1})
    run.record("data.json", {})
    assert run.unmet() == ["schema-valid"]
    run.record("data.json", {"size": 1})
    assert run.do("step complete")["status"] == "completed"


def test_a_commands_exit_code_output_commit_and_dirtiness_are_stored(kata):
    git(kata.root, "init")
    git(kata.root, "commit", "--allow-empty", "-m", "Start")
    commit = git(kata.root, "rev-parse", "HEAD")
    run = Trial(kata, work(exit=gate(passes("echo checked; test -f fixed"))))
    # Whatever `init` left outside .kata/ must not count as a change.
    kata.write(".git/info/exclude", "/*\n!/.kata\n!/fixed\n")

    def stored():
        facts = run.steps[0]["exitCheck"]["conditions"][0]["facts"]
        return facts["exitCode"], facts["outputTail"], facts["commit"], facts["dirty"]

    run.refused("step complete")
    assert stored() == (1, "checked", commit, False)
    kata.write("fixed", "")
    run.do("step complete")
    assert stored() == (0, "checked", commit, True)


def test_a_command_over_its_time_limit_is_unmet(kata):
    run = Trial(kata, work(exit=gate(passes("sleep 20", timeout=0.1))))
    assert run.refused("step complete")["unmet"][0]["facts"]["timedOut"] is True
