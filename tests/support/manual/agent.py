"""The scripted worker that stands in for each agent program in the manual. Its first argument is the program's name."""

import json
import os
import subprocess
import sys
from pathlib import Path

PLAN = """\
# Export orders

## In
- A CSV file

## Out
- Other formats

## Acceptance
- A1: There is one row for each order

## Bets

### B1: Write the CSV
Add `export_orders` to the shop.

- Serves: A1
"""
_USAGE = {"input_tokens": 1200, "output_tokens": 300}
_PI_REPLY = {"role": "assistant", "stopReason": "stop", "content": [], "usage": {"input": 1200, "output": 300}}
_LAST_EVENT = {
    "codex": {"type": "turn.completed", "usage": _USAGE},
    "pi": {"type": "message_end", "message": _PI_REPLY},
    "my-agent": "Done.",
}


def write_test(folder, name, module, assertion):
    Path(folder, f"tests/test_{name}.py").write_text(
        f"import unittest\n\nimport {module}\n\n\nclass {name.title()}(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        self.assertEqual({assertion})\n"
    )


def cap_the_fee(folder):
    Path(folder, "fees.py").write_text("def fee(days):\n    return min(25 * days, 500)\n")


def write_the_caps_test(folder):
    write_test(folder, "cap", "fees", "fees.fee(100), 500")


def _add_a_feature(folder, name, prompt):
    """Add a module with its test. It has a docstring only if the prompt asks for that."""
    docstring = '    """Return the fee in cents."""\n' if "docstring" in prompt else ""
    Path(folder, f"library/{name}.py").write_text(f"def fee():\n{docstring}    return 5\n")
    write_test(folder, name, f"library.{name}", f"library.{name}.fee(), 5")


def _work(prompt):
    output, run = Path(os.environ["KATA_OUTPUT_DIR"]), os.environ["KATA_RUN"]
    if os.environ["KATA_STEP"] == "write-plan":
        (output / "plan.md").write_text(PLAN)
    elif os.environ["KATA_STEP"] == "name-tests":
        [test] = Path("tests").glob("test_f_*.py")
        (output / "acceptance.md").write_text(f"- A1: {test}::{test.stem[5:].title()}.{test.stem}\n")
    elif "The task: Add CSV import" in prompt and "Commas or tabs?" not in prompt:
        subprocess.run(["kata", "ask", run, "Commas or tabs?"], check=True, stdout=sys.stderr)
    elif "Cap the fee" in prompt and not Path("tests/test_cap.py").exists():
        cap_the_fee(".")
        write_the_caps_test(".")
    else:
        _add_a_feature(".", f"f_{run[:8]}", prompt)


def _speak_acp():
    results = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "first"}}
    for line in sys.stdin:
        message = json.loads(line)
        if message["method"] == "session/prompt":
            _work(json.dumps(message["params"]["prompt"]))
        result = results.get(message["method"], {"stopReason": "end_turn"})
        print(json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "result": result}), flush=True)


if __name__ == "__main__":
    if "--acp" in sys.argv:
        _speak_acp()
    else:
        last_event = _LAST_EVENT[sys.argv[1]]
        _work(sys.stdin.read())
        print(json.dumps(last_event))
