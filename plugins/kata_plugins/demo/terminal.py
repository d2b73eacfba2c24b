"""Run kata's commands as a user would, and show them being run."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

from kata import KataError, inherited

OWN_GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Terminal:
    folder: Path
    say: Callable[[str], None]

    def narrate(self, text: str) -> None:
        self.say(f"\n# {text}")

    def write(self, name: str, text: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    def show(self, line: str) -> None:
        """Run `kata <line>` and show what it prints."""
        self.say(f"$ kata {line}")
        done = self._run(line)
        self.say(indent((done.stderr + done.stdout).rstrip(), "  "))

    def ask(self, line: str) -> Any:
        """Run `kata <line>` without showing it, and return its JSON reply."""
        return json.loads(self._run(f"--json {line}").stdout)

    def _run(self, line: str) -> subprocess.CompletedProcess[str]:
        # KATA_DIR would send these commands to the user's real project.
        env = {name: value for name, value in inherited().items() if not name.startswith("KATA_")}
        # The demo's worktrees and its trust stay in its folder, and the user's git settings stay out of it.
        own = str(self.folder / ".git/demo")
        env |= {"XDG_STATE_HOME": own, "XDG_DATA_HOME": own, "KATA_FORGE_TOKEN": "unused", **OWN_GIT_SETTINGS}
        done = subprocess.run(
            [sys.executable, "-m", "kata", *shlex.split(line)],
            cwd=self.folder,
            env=env | {"PYTHONIOENCODING": "utf-8", "KATA_DIR": str(self.folder / ".kata"), "KATA_NOTIFY_URLS": ""},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode != 0:
            raise KataError(f"`kata {line}` exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done
