"""A worker for the `bug-fix` kata. With the argument `fail` or `hang`, it stops half-way through the repair."""

import json
import os
import sys
import time
from pathlib import Path


def work(ending):
    run, step = os.environ["KATA_RUN"][:8], os.environ["KATA_STEP"]
    if step == "reproduce-bug":
        Path(f"tests/{run}.sh").write_text(f"test -e {run}-repair.txt\n")
    if step == "repair-bug":
        if ending != "finish":
            Path(f"{run}-draft.txt").write_text("Half of the repair.\n")
            time.sleep(20 if ending == "hang" else 0)
            sys.exit(1)
        Path(f"{run}-repair.txt").write_text("The repair.\n")
    definition = json.loads(Path(os.environ["KATA_DIR"], "stages", f"{step}.json").read_bytes())
    for artifact in definition["artifacts"]:
        text = "Verdict: ready\n" if artifact["name"] == "review-findings" else f"The {artifact['name']}.\n"
        Path(os.environ["KATA_OUTPUT_DIR"], f"{artifact['name']}.md").write_text(text)


if __name__ == "__main__":
    work(sys.argv[1])
