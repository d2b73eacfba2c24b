import re
import subprocess
import sys
from importlib.metadata import entry_points

import pytest

import kata as public
from support.cli import ALIASES


def test_global_options_work_before_or_after_the_command(kata, tmp_path):
    for args in (["--json", "--cwd", kata.root, "cycle", "list"], ["cycle", "--cwd", kata.root, "list", "--json"]):
        done = subprocess.run(kata.argv(*args, "--skip-prompts"), cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, "[]\n")


@pytest.mark.parametrize("args", [["nonsense"], ["cycle"], ["cycle", "start"], ["status", "--nope"]])
def test_usage_error_is_one_json_document_and_exit_2(kata, args):
    error = kata.error(*args, code=2)
    assert (error["code"], sorted(error)) == ("usage", ["code", "hint", "message"])


def test_error_goes_to_stderr_with_a_traceback_only_when_verbose(bare):
    quiet = bare("status")
    assert (quiet.code, quiet.out) == (1, "")
    assert "kata init" in quiet.err
    assert "Traceback" not in quiet.err
    assert "Traceback" in bare("status", "--verbose").err


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_alias_is_the_same_command(bare, alias, name):
    assert bare(alias, "--help").out.splitlines()[1:] == bare(name, "--help").out.splitlines()[1:]


def test_help_lists_every_command_and_imports_none():
    script = "import sys; from kata.cli.main import run; run(['--help']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    listed = re.findall(r"^  ([a-z]+)  +[A-Z]", out, re.MULTILINE)
    commands = {entry.name for entry in entry_points(group="kata.commands") if "." not in entry.name}
    assert set(listed) == commands - set(ALIASES)
    assert " ".join(listed[:13]) == "check begin done land status init demo plan next ask approve reject run"
    daily, _, rest = out.partition("Plan and improve:")
    assert all(f"\n  {name} " in daily for name in ("init", "begin", "done", "status", "ui"))
    assert "\n  mcp " in rest.partition("More:")[2]
    imported = [name for name in out.split() if name.startswith(("kata_plugins", "pydantic"))]
    assert imported == ["kata_plugins", "kata_plugins.commands", "kata_plugins.commands.listing"]


def test_every_public_name_can_be_imported():
    assert {"Project", "__version__"} <= set(public.__all__) <= set(dir(public))
    assert all(getattr(public, name) is not None for name in public.__all__)
