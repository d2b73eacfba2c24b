"""A small git project with passing tests, for `kata check` to judge changes to."""

import shlex
import subprocess
import sys

from support.cli import git

PYTHON = shlex.quote(sys.executable)
#: Without the plugins that kata's own tests use, pytest starts several times as fast.
PYTEST = f"{PYTHON} -m pytest -q --disable-plugin-autoload -p kata_pytest"
FEES = "def fee(amount):\n    return amount // 10\n"
CAPPED = "def fee(amount):\n    return min(amount // 10, 500)\n"
BROKEN = "def fee(amount):\n    return amount // 5\n"
TESTS = """from fees import fee


def test_tenth():
    assert fee(100) == 10


def test_zero():
    assert fee(0) == 0
"""
CAP_TEST = "\n\ndef test_cap():\n    assert fee(9000) == 500\n"
FILE = "tests/test_fees.py"
TENTH, CAP = f"{FILE}::test_tenth", f"{FILE}::test_cap"
FIX = {"fees.py": CAPPED, FILE: TESTS + CAP_TEST}


class Repo:
    def __init__(self, kata, desk):
        self.kata = kata
        self.root = kata.root
        #: A folder outside the repository, which its copies see too.
        self.desk = desk
        self.command = PYTEST
        git(self.root, "init", "-q", "-b", "main")

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            if text is None:
                (self.root / name).unlink()
            else:
                self.kata.write(name, text)

    def commit(self, files=None):
        self.write(files or {})
        git(self.root, "add", "-A")
        git(self.root, "commit", "-qm", "Change", "--allow-empty")
        return self

    def sh(self, script):
        subprocess.run(script, shell=True, cwd=self.root, check=True)

    def run(self, *options):
        return self.kata("check", "--test-command", f"echo >> {self.desk}/runs; {self.command}", *options)

    def check(self, files=None, *options):
        """Write the files, and return the JSON reply, whose exit code must fit its proof."""
        self.write(files or {})
        result = self.run("--json", *options)
        assert "proof" in result.data, result.out
        assert result.code == (0 if result.data["proof"] in ("proven", "no-code") else 3)
        return result.data

    def runs(self):
        """Return how often the command has started since this was last asked."""
        log = self.desk / "runs"
        count = len(log.read_text()) if log.exists() else 0
        log.write_text("")
        return count

    def scripted(self, name, results):
        """Return an expression for a test, which gives these results (`P` is true) one after another, over and over."""
        turn = f"(lambda log: log.write('.') and log.tell() - 1)(open({str(self.desk / name)!r}, 'a'))"
        return f"{results!r}[{turn} % {len(results)}] == 'P'"


def groups(reply):
    """Return the groups of tests that are not empty."""
    return {name: ids for name, ids in reply["tests"].items() if ids}
