"""The demo's second part: two driven cycles, with a change to the method between them."""

import json
import shlex
import sys
from typing import Any

from kata_plugins.demo.terminal import Terminal

_LINT = """\
import sys

sys.exit("notices.txt has a space at the end of a line" if " \\n" in open("notices.txt").read() else 0)
"""
_AGENT = """\
import os, sys

prompt = sys.stdin.read()
is_warned = "## The Last Attempt Failed" in prompt or "lint" in prompt.partition("## Learnings")[2].partition("##")[0]
lines = [line.strip() for line in open("notices.txt")] + ["A notice" if is_warned else "A notice "]
open("notices.txt", "w").write("".join(line + "\\n" for line in lines))
open(os.path.join(os.environ["KATA_OUTPUT_DIR"], "no-test.md"), "w").write("It only adds a notice.")
"""
_BETS = 4


def improve(terminal: Terminal) -> None:
    terminal.narrate("Now the method gets better. The project adds a lint check, and drives a scripted agent.")
    terminal.narrate("That agent's first try fails lint, unless its prompt has advice about it.")
    for name, text in {"lint.py": _LINT, "agent.py": _AGENT, "notices.txt": ""}.items():
        terminal.write(name, text)
    config = json.loads((terminal.folder / ".kata/config.json").read_bytes())
    config["project"]["checks"] = {"lint": f'"{sys.executable}" lint.py'}
    terminal.write(".kata/config.json", json.dumps(config, indent=2))

    proposals = _play_cycle(terminal, "Autumn")["proposals"]
    [proposal] = [one["id"][:8] for one in proposals if one["source"] == "friction"]
    terminal.narrate("Nobody reported a problem, but the event log shows one. The proposal carries a change.")
    terminal.show(f"proposal show {proposal}")
    terminal.show(f"proposal apply {proposal}")

    terminal.narrate("The same agent does four more bets. The next cooldown says whether the change helped.")
    [section] = [one for one in _play_cycle(terminal, "Winter")["sections"] if one["title"] == "Follow-through"]
    terminal.say(f"$ kata cooldown Winter\n  ...\n  {section['title']}: {section['summary']}")


def _play_cycle(terminal: Terminal, name: str) -> Any:
    """Returns its cooldown."""
    terminal.write("list.md", "".join(f"- [ ] Write {name.lower()} notice {number + 1}\n" for number in range(_BETS)))
    terminal.ask(f"cycle new --name {name}")
    terminal.ask(f"cycle import {name} list.md --kata quick")
    terminal.ask(f"cycle start {name}")
    terminal.ask(f"cycle drive {name} --in-place --exec {shlex.quote(shlex.join([sys.executable, 'agent.py']))}")
    return terminal.ask(f"cooldown {name}")
