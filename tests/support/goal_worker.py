"""The worker of `support.goal.GoalTeam`. Its argument is the folder that has its script."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

desk, prompt, output = Path(sys.argv[1]), sys.stdin.read(), Path(os.environ["KATA_OUTPUT_DIR"])
script, log = json.loads((desk / "script.json").read_text()), desk / "calls.jsonl"
if os.environ["KATA_STEP"] == "quick-change":
    # A bet that closes an open line has that line's words.
    bet = re.search(r"The task: (?:Add (\w+)|.*?The (\w+) works)", prompt, re.DOTALL)
    name = bet[1] or f"{bet[2]}_again"
else:
    name = "plan" if os.environ["KATA_STEP"] == "write-plan" else "review"
earlier = sum(json.loads(line)["name"] == name for line in log.read_text().splitlines()) if log.exists() else 0
with log.open("a") as file:
    print(json.dumps({"name": name, "prompt": prompt, "files": sorted(os.listdir())}), file=file)
subprocess.run(script["shell"].get(name, "true"), shell=True, check=True)

if name == "plan":
    (output / "plan.md").write_text(script["plans"][min(earlier, len(script["plans"]) - 1)])
elif name == "review":
    lines = dict(re.findall(r"(A\d+)\W+The (\w+) works", prompt))
    untested = () if earlier else script["untested"]
    answers = {line: "none" if one in untested else f"test_{one}.py::test_{one}" for line, one in lines.items()}
    (output / "acceptance.md").write_text("".join(f"- {line}: {tests}\n" for line, tests in answers.items()))
elif name in script["tooLarge"] and not earlier:
    subprocess.run(["kata", "ask", os.environ["KATA_RUN"], "--replan", f"The {name} is two things."], check=True)
else:
    Path(f"{name}.py").write_text("def works():\n    return True\n")
    Path(f"test_{name}.py").write_text(f"import {name}\n\n\ndef test_{name}():\n    assert {name}.works()\n")
    (output / "summary.md").write_text(f"The module {name} has the function works.\n")
