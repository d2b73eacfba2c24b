"""Each command that a page prints runs as printed."""

import re
import subprocess
from html import unescape

from support.greeter import capped, greets, limit_the_length, make_greeter
from support.ui import Server

#: A command is in `code` or backticks, follows a colon, or begins a line.
_COMMAND = re.compile(r"(?:<code>|`|: |^ *)(kata [a-z][^<`\n]*?)\.?(?=</|`|$)", re.MULTILINE)
#: A run's log and its timeline quote what its worker said or was told at the time.
_QUOTED = re.compile(r'<section id="(log|timeline)">.*?</section>', re.DOTALL)
_WAITS = 3


def printed_commands(ui):
    """Follow every link from the first page, and return each command with a page that prints it."""
    commands, paths = {}, ["/"]
    for path in paths:
        page = re.sub(r"</?span>", "", _QUOTED.sub("", ui.request(path).text))
        commands |= {unescape(command): path for command in _COMMAND.findall(page)}
        paths += sorted({unescape(link) for link in re.findall(r'<a [^>]*href="(/[^"#]*)', page)} - set(paths))
    return commands


def leave_a_run_in_each_state(kata, desk):
    turns = {
        "Fails its merge": greets("Good morning"),
        "Is sent back": greets("Helo"),
        "Has no test": {"write": {"other.py": "ONE = 1\n"}},
        "Asks": {"kata": "ask {run} Formal?", "leave": {}},
        "Meets a cap": capped("2 hours"),
        "Is given up on": {"exit": 1, "leave": {}},
    }
    kata.json("cycle", "new")
    for title in (*turns, "Loses its driver", "Is damaged", "Has not begun"):
        kata.json("cycle", "add-bet", "latest", title, "--kata", "quick", "--appetite", 10)
    runs = [started["runId"] for started in kata.json("cycle", "start", "latest")["runs"]]
    for run, turn in zip(runs, turns.values(), strict=False):
        desk.plan(run, turn)
        kata("run", "drive", run, "--max-wait", 0, "--attempts", 1)
        desk.plan(run, greets("Hello"))
    desk.plan(runs[-3], {"hold": True}, greets("Hello"))
    with desk, subprocess.Popen(kata.argv("run", "drive", runs[-3]), cwd=kata.root) as driver:
        desk.await_hold()
        driver.kill()
    kata.lose_events(runs[-2])
    kata.json("begin", "Is done by hand")
    limit_the_length(kata)
    assert kata.error("run", "land", runs[0], code=_WAITS)["code"] == "checks-failed"
    kata.json("run", "rework", runs[1], "--to", "build", "--reason", "It has two l's.")


def test_each_command_that_a_page_prints_runs_as_printed(bare, desk):
    kata = bare
    make_greeter(kata, desk.command)
    leave_a_run_in_each_state(kata, desk)
    with Server(kata.argv(), kata.root) as ui:
        commands = printed_commands(ui)
        assert {"doctor", "next"} <= {command.split()[1] for command in commands}
        assert_each_runs(kata, commands)
        kata.json("cooldown", "latest")
        desk.plan("any", {"write": {"prompts/quick-change.md": "Make the change, and run the tests."}})
        later = {command: path for command, path in printed_commands(ui).items() if command not in commands}
        assert any(command.startswith("kata proposal draft") for command in later)
        assert_each_runs(kata, later)


def assert_each_runs(kata, commands):
    for command, path in commands.items():
        result = kata.follow(re.sub(r"\b(ANSWER|TEXT)\b", "Yes", command))
        has_found_the_damage = command == "kata doctor" and "events.jsonl" in result.out
        assert result.code == 0 or has_found_the_damage, f"{path} prints {command}\n{result.out}"
