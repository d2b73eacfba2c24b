"""Run kata's commands as a user would, and show them being run."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

from kata import KataError, inherited


@dataclass(frozen=True)
class Terminal:
    folder: Path
    say: Callable[[str], None]

    def narrate(self, text: str) -> None:
        self.say(f"\n# {text}")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")

    def show(self, line: str, *, exits: int = 0) -> None:
        """Run `kata <line>` and show what it prints."""
        self.say(f"$ kata {line}")
        done = self._run(line, exits)
        self.say(indent((done.stdout + done.stderr).rstrip(), "  "))

    def show_part(self, line: str, *, first: str, last: str) -> None:
        """Run `kata <line>` and show what it prints from the text `first` to the text `last`."""
        self.say(f"$ kata {line}")
        printed = self._run(line, 0).stdout
        start = printed.index(first)
        end = printed.index(last, start) + len(last)
        self.say(indent(f"...\n{printed[start:end]}\n...", "  "))

    def ask(self, line: str) -> Any:
        """Run `kata <line>` unseen, for its JSON."""
        return json.loads(self._run(f"--json {line}", 0).stdout)

    def _run(self, line: str, exits: int) -> subprocess.CompletedProcess[str]:
        # KATA_DIR would send these commands to the user's real project.
        env = {name: value for name, value in inherited().items() if not name.startswith("KATA_")}
        done = subprocess.run(
            [sys.executable, "-m", "kata", *shlex.split(line)],
            cwd=self.folder,
            env=env | {"PYTHONIOENCODING": "utf-8", "KATA_DIR": str(self.folder / ".kata"), "KATA_NOTIFY_URLS": ""},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode != exits:
            raise KataError(f"`kata {line}` exited {done.returncode}, not {exits}:\n{done.stdout}{done.stderr}")
        return done
