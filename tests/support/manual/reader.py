"""A reader of the manual, who types a page's commands in a small git repository."""

import io
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

from kata.cli.main import run
from support.cli import Kata, git
from support.manual import agent
from support.manual.pages import examples, match_output

#: Each of these names leads to the scripted worker, so an agent program that is installed is never started.
_AGENTS = ("claude", "codex", "gemini", "opencode", "pi", "my-agent")
_FILES = {
    ".gitignore": "__pycache__/\n/*.html\n",
    "Makefile": "test:\n\tpython3 -m unittest discover -s tests\n\nsmoke:\n\ttrue\n",
    "fees.py": "def fee(days):\n    return 25 * days\n",
    "library/__init__.py": "",
    "README.md": "# A shop\n",
}
_SHELL_SYNTAX = re.compile(r"[|&;<>$]|^(?!kata\b)")


class Reader:
    def __init__(self, page, folder, monkeypatch):
        self.page, self.folder, self.monkeypatch = page, folder, monkeypatch
        self.root = folder / "shop"
        self.kata = Kata(self.root)
        self._unread = examples(page)
        self._real_ids = {}
        self._install_programs(folder / "bin")
        for name, text in _FILES.items():
            self.kata.write(name, text)
        (self.root / "tests").mkdir()
        agent.write_test(self.root, "day", "fees", "fees.fee(1), 25")
        git(self.root, "init", "--initial-branch=main")
        self.commit("Start the shop")
        monkeypatch.chdir(self.root)

    def _install_programs(self, folder):
        folder.mkdir()
        programs = {name: [sys.executable, "-I", agent.__file__, name] for name in _AGENTS}
        programs |= {"kata": [sys.executable, "-P", "-m", "kata"], "python3": [sys.executable]}
        for name, words in programs.items():
            (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
            (folder / name).chmod(0o755)
        self.monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        self.monkeypatch.setenv("BROWSER", "true")
        (self.folder / "home").mkdir()
        self.monkeypatch.setenv("HOME", str(self.folder / "home"))

    def commit(self, subject):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--message", subject)

    def set_kata_up(self, **config):
        self.kata.json("init")
        self.kata.write(".kata/config.json", self.kata.read(".kata/config.json") | config)
        self.commit("Set kata up")

    def read_up_to(self, start):
        """Type the commands that come before the next one that begins with these words."""
        assert any(example.line.startswith(start) for example in self._unread), f"No later command is `{start}`."
        while not self._unread[0].line.startswith(start):
            self.type_next()

    def read_through(self, start, code=0):
        self.read_up_to(start)
        self.type_next(code)

    def read_the_rest(self):
        while self._unread:
            self.type_next()

    def pass_over(self, start):
        """Leave out every command that begins with these words."""
        self._unread = [example for example in self._unread if not example.line.startswith(start)]

    def type_next(self, code=0):
        example = self._unread.pop(0)
        line = example.line
        for shown, real in self._real_ids.items():
            line = line.replace(shown, real)
        actual_code, printed = self._run(line)
        print(f"$ {line}\n{printed}")  # Pytest shows this transcript if the page fails.
        failure = f"{self.page.name}: `{line}` exited with {actual_code}, and printed:\n{printed}"
        assert actual_code == code, failure
        if example.shown:
            ids = match_output(example.shown, printed)
            assert ids is not None, failure + "\nThe page shows:\n" + "\n".join(example.shown)
            self._real_ids |= ids

    def _run(self, line):
        """Return the exit code, and both streams as a terminal shows them."""
        words = shlex.split(line, comments=True)
        if words[1:2] == ["ui"]:
            return _start_and_interrupt(words)
        if _SHELL_SYNTAX.search(re.sub(r"\s+# .*", "", line)) or words[1:2] == ["mcp"]:
            done = subprocess.run(
                line, shell=True, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
            return done.returncode, done.stdout
        # Running it in this process saves kata's start-up.
        terminal = io.StringIO()
        with redirect_stdout(terminal), redirect_stderr(terminal):
            code = run(words[1:])
        return code, terminal.getvalue()


def _start_and_interrupt(words):
    """Run a server until it has printed its address, and then press Ctrl-C."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline()
        server.send_signal(signal.SIGINT)
        server.communicate()
    return (0 if address.startswith("http://127.0.0.1:") else server.returncode or 1), address
