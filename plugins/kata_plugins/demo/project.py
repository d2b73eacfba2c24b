"""The small library that the demo works on, with its CI, its scripted agent and its forge."""

import json
import shlex
import sys
from pathlib import Path

from kata_plugins.demo.forge import REPOSITORY, SITE, StandInForge
from kata_plugins.demo.terminal import OWN_GIT_SETTINGS, Terminal
from kata_plugins.git.api import Git

FORGE_PLUGIN_FILE = ".kata/plugins/demo_forge.py"
_FILES = {
    ".gitignore": "__pycache__/\n/report.html\n/.kata/plugins/\n",
    "library/__init__.py": "",
    "test_library.py": (
        "import unittest\n\n\nclass Library(unittest.TestCase):\n"
        "    def test_imports(self):\n        __import__('library')\n"
    ),
    "lint.sh": "! grep -n ' $' library/*.py\n",
    ".github/workflows/ci.yml": (
        "on: [push, pull_request]\njobs:\n  lint:\n    runs-on: ubuntu-latest\n"
        "    steps:\n      - uses: actions/checkout@v4\n      - run: sh lint.sh\n"
    ),
}
#: It leaves a stray space and no docstring, unless its prompt speaks of them.
_AGENT = r"""
import os, re, sys

prompt = sys.stdin.read()
name, cents = re.search(r"Charge a (\w+) fee of (\d+) cents", prompt).groups()
docstring = "    '''Return the fee in cents.'''\n" if "docstring" in prompt else ""
space = "" if "lint" in prompt else " "
with open(f"library/{name}.py", "w") as code:
    code.write(f"def fee():\n{docstring}    return {cents}{space}\n")
with open(f"test_{name}.py", "w") as test:
    test.write(f"import unittest\n\nfrom library.{name} import fee\n\n\nclass Fee(unittest.TestCase):\n")
    test.write(f"    def test_{name}_fee(self):\n        self.assertEqual(fee(), {cents})\n")
with open(os.path.join(os.environ["KATA_OUTPUT_DIR"], "summary.md"), "w") as summary:
    summary.write(f"library.{name}.fee gives the {name} fee.")
"""
_FORGE_PLUGIN = """\
from kata import ForgeKind, hookimpl
from kata_plugins.demo.forge import StandInForge


@hookimpl
def kata_forges(project):
    forge = StandInForge(project.kata_dir.parent / ".git/demo/forge.git")
    yield ForgeKind(name="demo", api_url=lambda site: site, open=lambda connection, name: forge)
"""


def set_up(terminal: Terminal) -> StandInForge:
    """Make the project, set kata up in it, and push it to the stand-in forge."""
    git = Git(terminal.folder, env=OWN_GIT_SETTINGS)
    git.run("init", "--quiet", "--initial-branch", "main")
    settings = {"user.name": "kata demo", "user.email": "demo@example.invalid"}
    for name, value in settings.items():
        git.run("config", name, value)
    for name, text in _FILES.items():
        terminal.write(name, text)
    terminal.show(f"init --test-command {shlex.quote(shlex.join([sys.executable, '-B', '-m', 'unittest']))}")

    agent = terminal.write(".git/demo/agent.py", _AGENT)
    config = json.loads((terminal.folder / ".kata/config.json").read_bytes())
    config.setdefault("execution", {})["command"] = shlex.join([sys.executable, str(agent)])
    terminal.write(".kata/config.json", json.dumps(config | {"forge": {"kind": "demo"}}, indent=2))
    terminal.write(FORGE_PLUGIN_FILE, _FORGE_PLUGIN)
    terminal.ask("plugins trust")
    return _push_to_a_new_forge(git, agent.parent / "forge.git")


def _push_to_a_new_forge(git: Git, bare: Path) -> StandInForge:
    url = f"{SITE}/{REPOSITORY}.git"
    git.run("init", "--quiet", "--bare", "--initial-branch", "main", str(bare))
    git.run("remote", "add", "origin", url)
    git.run("config", f"url.{bare}.insteadOf", url)
    git.run("add", "--all")
    git.run("commit", "--quiet", "--message", "Start the library")
    git.run("push", "--quiet", "origin", "main")
    return StandInForge(bare)
