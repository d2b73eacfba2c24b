"""Someone who uses only the daily commands meets no term but run and proof."""

import json
import re
import sys
from pathlib import Path

import click
import pytest

from kata.cli.groups import root
from kata_plugins.overview.api import set_outcome
from support.cli import git
from support.gitea import Repository

TERMS = r"\b(bets?|cycles?|gates?|stages?|flavors?|steps?|artifacts?|katas|(?:a|the|no) kata|appetites?|executors?)\b"
#: Flags, paths and the keys of the config keep their names.
NAMES = r"--[\w-]+|\S*/\S*|\w+\.\w+"
TEST = "def test_{0}():\n    import fee\n    assert fee.{0} == 1\n"


def said(kata, *args, code=0):
    result = kata(*args)
    text = result.out + result.err
    assert result.code == code, text
    assert not re.findall(TERMS, re.sub(NAMES, "", text), re.IGNORECASE), text
    return text


def test_the_daily_path_has_no_other_term(bare):
    git(bare.root, "init", "-b", "main")
    bare.write(".gitignore", "__pycache__\n")
    bare.write("fee.py", "old = 1\n")
    bare.write("test_old.py", TEST.format("old"))
    said(bare, "init", "--test-command", f"{sys.executable} -m pytest")
    git(bare.root, "add", "-A")
    git(bare.root, "commit", "-m", "Start")
    said(bare, "status")

    assert re.search(r"\n  kata done \w{8}\n", said(bare, "begin", "Add a cap"))
    said(bare, "status")
    assert "Nothing changed" in said(bare, "done", code=3)
    bare.write("fee.py", "old = 1\ncap = 1\n")
    assert re.match(r"blocked: .*\n.*no test notices", said(bare, "done", code=3))
    bare.write("test_cap.py", TEST.format("cap"))
    assert "proven" in said(bare, "check")
    assert "proven" in said(bare, "done", "--summary", "Capped")
    git(bare.root, "add", "-A")
    git(bare.root, "commit", "-m", "Cap")
    assert re.search("No run waits to land.*yours to commit", said(bare, "land", code=1), re.DOTALL)

    assert "attempt 1 of 1" in said(bare, "begin", "Fail", "--exec", "false", "--attempts", 1, code=3)
    printed = said(bare, "begin", "Add fee_max (a*b)", "--exec", "sh -c 'echo fee_max = 1 >> fee.py'")
    assert "Add fee_max (a*b)" in printed
    assert re.search(r"To merge it: kata land \w{8}\n", printed)
    said(bare, "status")
    assert "2 runs could be meant" in said(bare, "land", code=1)
    said(bare, "run", "fail", bare.json("run", "list", "--status", "running")[0]["id"])
    approval = re.search(r"kata (approve .*)", said(bare, "land", code=3))[1]
    said(bare, "status")
    said(bare, *approval.split())
    said(bare, "land")
    assert "fee_max" in (bare.root / "fee.py").read_text()


def test_the_path_through_a_pull_request_has_no_other_term_and_says_what_comes_next(bare, monkeypatch):
    git(bare.root, "init", "-b", "main")
    bare.write(".gitignore", "__pycache__\n")
    bare.write("fee.py", "old = 1\n")
    bare.write("test_old.py", TEST.format("old"))
    said(bare, "init", "--test-command", f"{sys.executable} -m pytest")
    config = json.loads((bare.dir / "config.json").read_text())
    bare.write(".kata/config.json", json.dumps(config | {"forge": {"kind": "gitea"}}))
    git(bare.root, "add", "-A")
    git(bare.root, "commit", "-m", "Start")
    forge = Repository(bare.root)
    monkeypatch.setenv("GITEA_TOKEN", forge.server.tokens["bot"])

    task = said(bare, "begin", f"#{forge.open_issue('The notice is missing')}", "--pr")
    notice = Path(re.search(r"Work in (\S+),", task)[1], "NOTICE.md")
    notice.write_text("Hello.\n")
    said(bare, "done", "--summary", "Add a notice")
    follow = re.search(r"kata (land .*)", said(bare, "land"))[1].split()
    assert forge.request(2)["title"] == "Add a notice"
    assert re.search(r"kata land \w{8}\n", said(bare, "status"))

    forge.review(2, "REQUEST_CHANGES", "Say more.")
    said(bare, "land", code=3)
    assert re.search(r"Needs you:\n.*\n.*asked for by reviewer.*\n.*--rework", said(bare, "status"))
    forge.review(2, "APPROVED")
    said(bare, "land")
    assert "Nothing needs you" in said(bare, "status")
    forge.review(2, "REQUEST_CHANGES", "Say more.")
    said(bare, *follow, code=3)
    assert "Say more." in said(bare, "next")
    notice.write_text("Hello, all.\n")
    said(bare, "done", "--summary", "Greet everyone")
    said(bare, "land")
    assert git(notice.parent, "log", "-1", "--format=%s") == "Greet everyone"
    assert "Nothing needs you" in said(bare, "status")
    forge.merge(2)
    assert "is merged" in said(bare, *follow)
    assert len(said(bare, "status").partition("Title\n")[2].splitlines()) == 3


@pytest.mark.parametrize("command", ["init", "check", "begin", "done", "land", "status"])
def test_a_daily_commands_help_has_no_other_term(bare, command):
    said(bare, command, "--help")


def commands_that_name_a_run(group=root, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_that_name_a_run(command, (*words, name))
        elif any(parameter.name == "run" for parameter in command.params):
            yield (*words, name), command


def arguments_for(command, run):
    """The run, and some value for each other parameter that is required."""
    for parameter in command.params:
        if parameter.name == "run" or parameter.required:
            value = run if parameter.name == "run" else getattr(parameter.type, "choices", ["1"])[0]
            yield from [value] if isinstance(parameter, click.Argument) else [parameter.opts[0], value]


def test_every_command_takes_the_newest_run_by_one_word(kata):
    older, newest = (kata.json("begin", title)["runId"] for title in ("One", "Two"))
    assert kata.project().runs.get("latest").id == newest
    before = kata.json("run", "events", older)
    # These two need a model and a server before they look at the run.
    commands = {words: one for words, one in commands_that_name_a_run() if words[0] not in ("code", "fleet")}
    assert {("land",), ("approve",), ("gap", "record"), ("run", "drive")} <= set(commands)
    for words, command in commands.items():
        result = kata(*words, *arguments_for(command, "latest"))
        assert "latest" not in result.out + result.err, words
        assert "Unexpected" not in result.err, words
    assert kata.json("run", "events", older) == before
    assert kata.project().runs.get(newest).is_over
    assert not list(kata.dir.rglob("*latest*"))


def test_a_run_is_named_only_if_several_could_be_meant(kata):
    assert "no run yet" in kata.error("run", "status")["message"]
    first = kata.json("begin", "One")["runId"]
    assert kata.json("run", "status")["run"]["id"] == kata.json("step", "next")["runId"] == first
    kata.json("begin", "Two")
    for command in (["run", "fail"], ["step", "complete"]):
        assert kata.error(*command)["code"] == "ambiguous"


def test_a_pasted_placeholder_is_not_stored(kata):
    run = kata.json("begin", "Add a cap")["runId"]
    kata.json("ask", run, "Which cap?")
    before = kata.snapshot()
    approve, reject = re.findall(r"kata (?:approve|reject) .*", kata("status").out)
    for command in (approve, reject, f"kata done {run} --no-test REASON", f"kata ask {run} 'Nothing to change: WHY'"):
        assert "with your own words" in kata.follow(command).data["error"]["message"]
    assert kata.snapshot() == before
    assert kata.follow(approve.replace("ANSWER", "500")).code == 0


def test_in_a_runs_worktree_no_other_run_is_landed_or_given_up(bare):
    git(bare.root, "init", "-b", "main")
    bare.json("init", "--test-command", "true")
    git(bare.root, "add", "-A")
    git(bare.root, "commit", "-m", "Start")
    bare("begin", "Broken", "--exec", "false", "--attempts", 1)
    broken = bare.project().runs.state("latest")
    bare.json("begin", "Finished", "--exec", "touch notes.md")
    for command in (["land"], ["run", "fail"], ["land"], ["run", "fail"]):
        result = bare("--cwd", broken.tree, *command)
        assert broken.id[:8] in result.out + result.err
    assert [standing["kind"] for standing in bare.json("status")["standings"]] == ["land"]


def test_a_text_that_only_ends_like_a_placeholder_is_taken(kata):
    assert kata.json("begin", "Change the column type to: TEXT")["status"] == "ready"


def test_approve_and_reject_need_no_id_and_see_only_what_the_status_shows(kata):
    given_up = kata.json("begin", "One")["runId"]
    kata.json("ask", given_up, "Which cap?")
    set_outcome(kata.project(), given_up, abandoned_because="Not now")
    assert kata.json("approve") == []
    assert "Nothing waits" in kata.error("reject", "--reason", "No")["message"]
    run = kata.json("begin", "Two")["runId"]
    kata.json("ask", run, "May I drop the table?")
    assert kata.json("reject", "--reason", "No")["runId"] == run


def test_finished_work_can_be_given_up_and_only_a_question_about_it_excuses_an_empty_run(bare):
    git(bare.root, "init", "-b", "main")
    bare.json("init", "--test-command", "true")
    git(bare.root, "add", "-A")
    git(bare.root, "commit", "-m", "Start")
    unwanted = bare.json("begin", "Unwanted", "--exec", "touch notes.md")
    said(bare, "run", "fail")
    assert bare.json("status")["standings"] == []
    assert git(bare.root, "ls-tree", "--name-only", unwanted["branch"], "notes.md") == "notes.md"

    bare.json("begin", "Export the orders")
    bare.json("ask", "latest", "Commas or tabs?")
    bare.json("approve")
    assert "Nothing changed" in said(bare, "done", code=3)
    assert "no result to plan from" in bare.error("plan", "latest")["message"]
