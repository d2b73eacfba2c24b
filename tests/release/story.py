"""A small project, made through real commands. Its replies give the JSON keys, and its files a stored project."""

import os
import shlex
from unittest.mock import patch

from support.cli import HUMAN, exists, gate, git, passes
from support.scripted import ScriptedServer, call, say

MODEL = ("--model", "anthropic/one")


def write_project(kata):
    """Leave one finished cycle, and an active one with two queued gates and a bet that waits for another."""
    kata.json("init", "--test-command", "exit 0")
    kata.json("cycle", "new", "--name", "First", "--budget", 10_000, "--cost-budget", 5, "--time", "2 weeks")
    _define_method(kata)
    _first_cycle(kata)
    _second_cycle(kata)
    converse(kata, "Which files are here?", call("ls", path="."), say("Only the method."))


def converse(kata, prompt, *answers, flags=()):
    """Put a prompt to `kata code` and a scripted model. Returns the reply and the model's requests."""
    with ScriptedServer() as server, patch.dict(os.environ, server.env):
        server.script(*answers)
        return kata.json("code", "-p", prompt, *MODEL, *flags), server.requests


def _define_method(kata):
    notes = {"artifacts": [{"name": "notes"}]}
    steps = [
        {"type": "draft", "exitGate": gate(exists("notes"), passes("exit 0")), **notes},
        {"type": "check", "exitGate": gate(passes("exit 1")), **notes},
        {"type": "sign", "exitGate": gate(HUMAN), **notes},
    ]
    for step in steps:
        name = step["type"]
        flavor = {"name": name, "stageCategory": "build", "synthesisArtifact": "notes"}
        flavor["steps"] = [{"stepName": name, "stepType": name}]
        kata.json("step", "create", "--from-file", kata.write("step.json", step))
        kata.json("flavor", "create", "--from-file", kata.write("flavor.json", flavor))


def _first_cycle(kata):
    tags = ("--domain", "backend", "--work-type", "feature", "--novelty", "novel")
    kata.json("cycle", "add-bet", "First", "Search", "--stages", "build,review", "--appetite", 30, *tags)
    kata.json("cycle", "add-bet", "First", "Export", "--kata", "spike", "--appetite", 20)
    search, export = (run["runId"] for run in kata.json("cycle", "start", "First")["runs"])
    notes = kata.write("notes.md", "An index on titles.\n")
    kata.json("step", "next", search)
    kata.json("stage", "start", search, "--flavor", "draft", "--flavor", "check", "--flavor", "sign")
    kata.json("step", "next", search)
    kata.json("step", "start", search, "--flavor", "draft")
    kata.error("step", "complete", search, "--flavor", "draft", code=3)
    for flavor in ("draft", "check"):
        kata.json("artifact", "record", search, "--flavor", flavor, "--file", notes, "--summary", "The design")
        forced = ("--force", "--reason", "Flaky suite") if flavor == "check" else ()
        kata.json("step", "complete", search, "--flavor", flavor, *forced)
    kata.json("flavor", "skip", search, "sign", "--reason", "Nothing to sign")
    decision = _decide(kata, search, "sqlite", 0.8)["id"]
    kata.json("decision", "update", search, decision, "--outcome", "good", "--notes", "Fast enough")
    kata.json("gap", "record", search, "No load test", "--severity", "high")
    kata.json("usage", "record", search, "--input-tokens", 1200, "--output-tokens", 300, "--cost", 0.25)
    kata.json("stage", "complete", search, "--synthesis", notes)
    kata.json("stage", "skip", search, "--reason", "Reviewed in the pull request")
    kata.json("step", "next", search)
    kata("--json", "run", "verify", search)
    kata.json("run", "fail", export, "--reason", "Out of time")
    kata.json("step", "next", export)
    kata.json("knowledge", "add", "Index before tuning", "--category", "search", "--stage", "build")
    kata.json("cooldown", "First", "--dry-run", "--explain")
    kata.json("cooldown", "First")


def _second_cycle(kata):
    kata.json("cycle", "new", "--name", "Second")
    proposals = {proposal["source"]: proposal["id"] for proposal in kata.json("proposal", "list")}
    kata.json("proposal", "accept", proposals["unfinished"], "--cycle", "Second", "--kata", "spike", "-a", 20)
    kata.json("proposal", "dismiss", proposals["bypass"], "--reason", "The suite is fixed")
    for bet in ("Schema", "Import", "Spare"):
        kata.json("cycle", "add-bet", "Second", bet, "--stages", "build", "--appetite", 10)
    kata.json("cycle", "update-bet", "Import", "--after", "Schema")
    kata.json("cycle", "remove-bet", "Spare")
    kata.json("cycle", "update", "Second", "--budget", 20_000)
    _, schema, waiting = (run["runId"] for run in kata.json("cycle", "start", "Second")["runs"])
    kata.json("stage", "start", schema, "--flavor", "draft")
    _decide(kata, schema, "one table", 0.3)
    kata.json("gate", "set", schema, "--gate-id", "schema-review", "--reason", "Hard to undo")
    for run in (schema, waiting):
        kata.json("step", "next", run)


def _decide(kata, run, selected, confidence):
    choice = ("--selected", selected, "--options", f'["{selected}", "files"]', "--confidence", confidence)
    return kata.json("decision", "record", run, "--type", "storage", *choice, "--reasoning", "Simple to query")


def use_other_commands(kata):
    """Go on from `write_project` to each command that it had no need of."""
    runs = [run["id"] for run in kata.json("run", "list")]
    for run in runs:
        kata.json("run", "status", run)
    for group in ("cycle", "step", "flavor", "plugins"):
        kata.json(group, "list")
    for cycle in ("First", "Second"):
        kata.json("cycle", "status", cycle)
        for group in ("artifact", "decision", "gap", "gate"):
            kata.json(group, "list", "--cycle", cycle)
    for line in (
        "status",
        "proposal list First",
        "step inspect draft",
        "flavor inspect implement",
        "flavor validate implement",
        "knowledge query",
        "knowledge stats",
        "plugins hooks",
        "plugins new house-rules --local",
        "plugins trust",
        "report First",
        "skill install",
        "skill install --hooks --for codex",
        "skill remove-hooks",
        "fleet cancel",
        "cycle drive Second --dry-run --exec true",
    ):
        kata.json(*line.split())
    kata.error("run", "status", "no-such-run")
    for pending in kata.json("gate", "list"):
        kata.json("approve", pending["gateId"])
    kata.json("gate", "list", "--approved")
    kata.json("run", "drive", pending["runId"], "--dry-run", "--exec", "true")
    kata.finish(pending["runId"])
    kata.json("run", "verify", pending["runId"])
    kata.json("run", "drive", pending["runId"], "--exec", "true")
    _go_back(kata, pending["runId"])
    kata.error("cycle", "drive", "Second", "--exec", "true", "--attempts", 1, code=3)
    for run in runs:
        kata.json("run", "events", run)
    _land(kata)
    _short_way(kata)
    _improve(kata)
    _try_out(kata)
    kata.write(".kata/stages/broken.json", "{")
    kata("--json", "doctor")
    kata("--json", "doctor", "--fix")


def _go_back(kata, run):
    kata.json("run", "rework", run, "--to", "build", "--reason", "Too slow")
    kata.json("approve", kata.json("ask", run, "Which index?")["gateId"], "--note", "On titles")
    kata.json("reject", kata.json("gate", "set", run, "--gate-id", "look")["gateId"], "--reason", "Not yet")
    kata.json("init", "--test-command", "true")
    kata.finish(run)
    for line in (f"run report {run}", f"run status {run}", "gate list --approved", "status"):
        kata.json(*line.split())


def _land(kata):
    kata.json("cooldown", "Second", "--force")
    [run] = kata.start(name="Third")
    git(kata.root, "init", "-b", "main")
    git(kata.root, "add", "--all")
    git(kata.root, "commit", "-m", "Start")
    work = 'echo new > code.txt; echo Done. > "$KATA_OUTPUT_DIR/change-notes.md"'
    kata.json("run", "drive", run, "--worktree", "--exec", shlex.join(["sh", "-c", work]))
    for line in (f"run diff {run}", f"run land {run}", "cycle land Third", f"run status {run}", "status", "run clean"):
        kata.json(*line.split())
    kata.json("cycle", "drive", "Third", "--land", "--exec", "true")


def _short_way(kata):
    kata.json("begin", "Add a file", "--exec", "touch added")
    kata.json("begin", "Fix the typo", "--check", "test -e fixed", "--issue", "#7")
    kata.error("done", "--gap", "low", "No spelling check", code=3)
    kata.json("next")
    kata.write("fixed", "")
    kata.json("done", "--summary", "Fixed")
    kata.write("list.md", "- [ ] Add a footer\n- [x] Add a header\n")
    kata.json("cycle", "import", "Third", "list.md")


def _improve(kata):
    run = kata.json("begin", "Export")["runId"]
    record = ("gap", "record", run, "--severity", "low")
    first = kata.json(*record, "Export drops a row", "--kind", "defect")["id"]
    kata.json("gap", "link", kata.json(*record, "Exports drop rows", "--kind", "defect")["id"], first)
    kata.json(*record, "Rows go missing", "--kind", "defect", "--same-as", first)
    kata.json("gap", "resolve", first)
    kata.json(*record, "Nobody checks exports")
    proposals = kata.json("cooldown", "Third")["proposals"]
    proposal = next(one["id"] for one in proposals if one["source"] == "run-gap")
    kata.json("proposal", "draft", proposal, "--exec", "sh -c 'echo Check exports. >> prompts/write-change.md'")
    kata.json("proposal", "show", proposal)
    change = kata.json("proposal", "apply", proposal)["id"]
    kata.json("method", "revert", change)
    learning = kata.json("knowledge", "add", "Export in batches")["id"]
    for line in (
        "gap list",
        "stats",
        "stage list",
        "knowledge review",
        f"knowledge archive {learning}",
        "flavor delete scopes",
        "step delete map-scopes",
        "method diff",
        "method upgrade --take stages/map-scopes.json",
        "method log",
    ):
        kata.json(*line.split())


def _try_out(kata):
    kata.json("init", "--test-command", "sh -c 'cat tests/* | sh -e'")
    for number in range(3):
        kata.write(f"feature-{number}", "")
        kata.write(f"tests/{number}", f"test -e feature-{number}\n")
        git(kata.root, "add", f"feature-{number}", "tests")
        git(kata.root, "commit", "-m", f"Add feature {number}")
    [task, *_] = kata.json("method", "mine", "--limit", 4)["tasks"]
    worker = ("--exec", "true", "--no-sandbox", "--attempts", 1)
    kata.json("method", "trial", "exec:touch feature-0", "--limit", 2, *worker)
    for number in range(40):  # Enough that both sets have some.
        kata.write(
            f".kata/tasks/{number}.json",
            {"id": str(number), "statement": "A", "base": task["base"], "commit": f"{number:040}"},
        )
    kata.json("method", "improve", "--dry-run", *worker)
