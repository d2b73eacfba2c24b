"""Make the small project that is stored for each release, through real commands."""

import os
from unittest.mock import patch

from support.cli import HUMAN, exists, gate, passes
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
    kata.json("stage", "start", search, "--flavor", "draft", "--flavor", "check", "--flavor", "sign")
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
    kata.json("run", "fail", export, "--reason", "Out of time")
    kata.json("knowledge", "add", "Index before tuning", "--category", "search", "--stage", "build")
    kata.json("cooldown", "First", "--outcome", "Export=partial")


def _second_cycle(kata):
    kata.json("cycle", "new", "--name", "Second")
    proposals = {proposal["source"]: proposal["id"] for proposal in kata.json("proposal", "list")}
    kata.json("proposal", "accept", proposals["unfinished"], "--cycle", "Second", "--kata", "spike", "-a", 20)
    kata.json("proposal", "dismiss", proposals["bypass"], "--reason", "The suite is fixed")
    for bet in ("Schema", "Import"):
        kata.json("cycle", "add-bet", "Second", bet, "--stages", "build", "--appetite", 10)
    kata.json("cycle", "update-bet", "Import", "--after", "Schema")
    kata.json("cycle", "update", "Second", "--budget", 20_000)
    _, schema, _ = (run["runId"] for run in kata.json("cycle", "start", "Second")["runs"])
    kata.json("stage", "start", schema, "--flavor", "draft")
    _decide(kata, schema, "one table", 0.3)
    kata.json("gate", "set", schema, "--gate-id", "schema-review", "--reason", "Hard to undo")


def _decide(kata, run, selected, confidence):
    choice = ("--selected", selected, "--options", f'["{selected}", "files"]', "--confidence", confidence)
    return kata.json("decision", "record", run, "--type", "storage", *choice, "--reasoning", "Simple to query")
