import os
import shlex
import shutil
import subprocess

import pytest

from support.plugins import add_package

GREET = """import click
@click.command()
@click.option("--loudly", is_flag=True)
def hello(loudly): ...
"""
# What bash does at a Tab: set the words, call the registered function, and read its reply.
PRESS_TAB = """
eval "$(_KATA_COMPLETE=bash_source kata)"
COMP_WORDS=(kata "$@")
COMP_CWORD=$#
function=$(complete -p kata | sed 's/.*-F \\([^ ]*\\).*/\\1/')
$function kata
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def tab(bare, tmp_path):
    """What bash offers for the last word of a line, outside any project."""
    bash = shutil.which("bash")
    if not bash or subprocess.run([bash, "-c", "complete -o nosort x"], capture_output=True).returncode:
        pytest.skip("needs bash 4.4 or later")
    program = tmp_path / "bin" / "kata"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(bare.argv())} "$@"\n')
    program.chmod(0o755)

    def press(line, env=os.environ):
        env = {**env, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
        argv = [bash, "-c", PRESS_TAB, "bash", *line.split(" ")]
        done = subprocess.run(argv, cwd=bare.root, env=env, capture_output=True, text=True, check=True)
        assert done.stderr == ""
        return done.stdout.split()

    return press


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("c", ["check", "cycle", "cooldown", "code"]),
        ("--ver", ["--version", "--verbose"]),
        (
            "run ",
            [
                "status",
                "list",
                "verify",
                "events",
                "rework",
                "replan",
                "report",
                "fail",
                "drive",
                "land",
                "diff",
                "clean",
            ],
        ),
        ("keiko a", ["add-bet"]),
        ("step next --", ["--flavor", "--json", "--cwd", "--verbose", "--help"]),
        ("gap record RUN --severity ", ["low", "medium", "high"]),
        ("stage start RUN --stage re", ["research", "review"]),
        ("cycle drive --j", ["--jobs", "--json"]),
        ("skill ", ["install", "remove-hooks"]),
    ],
)
def test_bash_completes_commands_options_and_choices(tab, line, offered):
    assert sorted(tab(line)) == sorted(offered)


def test_a_packages_commands_and_their_options_are_completed(tab, tmp_path):
    entries = "[kata.commands]\nhello = greet:hello\ncycle.hello = greet:hello\n"
    env = add_package(tmp_path / "site", "greet", entries, GREET)
    assert tab("h", env) == ["hello"]
    assert tab("cycle hello --l", env) == ["--loudly"]


def test_a_broken_package_does_not_stop_names_being_completed(tab, tmp_path):
    env = add_package(tmp_path / "site", "broken", "[kata.commands]\ncrash = broken:crash\n", "1 / 0")
    assert sorted(tab("c", env)) == ["check", "code", "cooldown", "crash", "cycle"]


@pytest.mark.parametrize(("shell", "cword"), [("zsh", "1"), ("fish", "cool")])
def test_zsh_and_fish_are_given_a_script_and_each_commands_summary(bare, shell, cword):
    script = bare.process(env={**os.environ, "_KATA_COMPLETE": f"{shell}_source"}).out
    assert f"_KATA_COMPLETE={shell}_complete" in script
    env = {**os.environ, "_KATA_COMPLETE": f"{shell}_complete", "COMP_WORDS": "kata cool", "COMP_CWORD": cword}
    reply = bare.process(env=env).out.replace(",", " ").split()
    assert " ".join(reply) == "plain cooldown Look back on the work and say what to act on."
