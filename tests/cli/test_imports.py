import subprocess
import sys

import pytest

from support.plugins import add_file

HEAVY = {"rich", "jinja2", "jsonschema", "json5", "msgspec", "yaml", "pytest", "psutil"}
AGENT = {"kata_agent", "mcp", "httpx2", "prompt_toolkit"}
EVERYWHERE = {"execution", "forge", "land", "records", "wording"}
SCRIPT = """
import atexit, sys
from kata.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


@pytest.mark.parametrize(
    ("line", "unwanted", "plugins"),
    [
        (
            "step next RUN --json",
            {"filelock", "subprocess", "asyncio", "platformdirs"},
            {"commands", "git", "plan", "single_bet", "steps", "proof"},
        ),
        ("status --json", {"filelock"}, {"commands", "fleet", "git", "knowledge", "overview", "plan", "single_bet"}),
        (
            "decision record RUN --type a --selected b --json",
            {"kata_plugins.git.command", "platformdirs"},
            {"commands", "checks", "fleet", "git", "masking", "outbox", "processes"},
        ),
        ("--help", {"pydantic", "pluggy", "filelock"}, {"commands"}),
        ("--version", {"pydantic", "pluggy", "importlib.metadata", "importlib_metadata"}, set()),
    ],
)
def test_frequent_commands_import_only_what_they_need(kata, line, unwanted, plugins):
    [run] = kata.start()
    kata.json("stage", "start", run)
    argv = [sys.executable, "-c", SCRIPT, *line.replace("RUN", run).split()]
    modules = subprocess.run(argv, cwd=kata.root, capture_output=True, text=True, check=True).stderr.split()
    assert set(modules) & (HEAVY | AGENT | unwanted) == set()
    assert {name.split(".")[1] for name in modules if name.startswith("kata_plugins.")} - EVERYWHERE == plugins


def test_a_stage_named_plan_does_not_load_the_code_of_goals(kata):
    [run] = kata.start(stages="plan,build")
    kata.json("stage", "start", run)
    argv = [sys.executable, "-c", SCRIPT, "step", "next", run]
    modules = subprocess.run(argv, cwd=kata.root, capture_output=True, text=True, check=True).stderr.split()
    assert ("kata_plugins.plan.plugin" in modules, "kata_plugins.plan.goal" in modules) == (True, False)


def test_finishing_a_step_leaves_the_cooldowns_models_unloaded(kata):
    [run] = kata.start()
    kata.json("stage", "start", run)
    argv = [sys.executable, "-c", SCRIPT, "done", run, "--json"]
    modules = subprocess.run(argv, cwd=kata.root, capture_output=True, text=True, check=False).stderr.split()
    assert ("kata_plugins.briefs.done" in modules, "kata.models.cooldown" in modules) == (True, False)


def test_a_program_that_a_plugin_starts_does_not_inherit_pydantics_switch(kata):
    [run] = kata.start()
    kata.json("stage", "start", run)
    add_file(kata, "spy", "@hookimpl\ndef kata_prompt_sections():\n    subprocess.run('env')")
    inherited = kata.process("step", "next", run, "--json").err
    assert ("PATH=" in inherited, "PYDANTIC_DISABLE_PLUGINS" in inherited) == (True, False)
