"""A stand-in for an agent program, which prints what it is told to and notes how it was started."""

import json
import sys
from types import SimpleNamespace

from kata import Assignment
from kata_plugins.executors.plugin import kata_executors

SCRIPT = """\
#!{python}
import json, os, sys, time
words = sys.argv[1:]
if words[:1] == ["export"] or words[:2] == ["debug", "config"]:
    sys.exit(print(open(words[1]).read()))
call = {{"words": words, "prompt": sys.stdin.read()}}
call["env"] = {{name: value for name, value in os.environ.items() if name.startswith(("OPENCODE_", "KATA_PI_"))}}
call["policies"] = [open(word[9:]).read() for word in words if word.startswith("--policy=") and "/kata-" in word]
print(json.dumps(call), file=open("calls.jsonl", "a"), flush=True)
if {is_forgetful} and "earlier-id" in " ".join(words):
    sys.exit("No such conversation")
print({errors!r}, file=sys.stderr, flush=True)
print({printed!r}, flush=True)
time.sleep({sleep})
sys.exit({code})
"""


class StandIn:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        #: Whether it fails when it is asked to continue the conversation `earlier-id`.
        self.is_forgetful = False
        (folder / "config").write_text("{}")
        for variable in ("PATH", "CODEX_HOME", "GEMINI_CLI_HOME"):
            monkeypatch.setenv(variable, str(folder))

    def attempt(self, name, *events, code=1, errors="", sleep=0, **fields):
        """Run an executor on a stand-in that prints the given events or lines. `fields` go to the assignment."""
        folder = self.folder
        printed = "\n".join(event if isinstance(event, str) else json.dumps(event) for event in events)
        behaviour = {"printed": printed, "errors": errors, "code": code, "sleep": sleep}
        (folder / name).write_text(SCRIPT.format(python=sys.executable, is_forgetful=self.is_forgetful, **behaviour))
        (folder / name).chmod(0o755)
        usual = {"timeout": 200, "output_dir": folder / "out", "arguments": [name] if name == "command" else []}
        assignment = Assignment(
            project=SimpleNamespace(work_dir=folder),
            manifest=None,
            prompt="Work",
            log=folder / "1.log",
            **usual | fields,
        )
        [executor] = [executor for executor in kata_executors() if executor.name == name]
        return executor.run(assignment)

    @property
    def calls(self):
        return [SimpleNamespace(**json.loads(line)) for line in (self.folder / "calls.jsonl").read_text().splitlines()]
