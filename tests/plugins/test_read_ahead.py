import subprocess
import sys

# In a process of its own, since the test runner's threads would rule out forking.
COOLDOWN = """
import os, sys
from kata.cli.main import run
from kata_plugins.run_summary import read_ahead
read_ahead.WORTHWHILE_BYTES = int(sys.argv[1])
os.sched_getaffinity = lambda _: {0, 1}
os.register_at_fork(after_in_parent=lambda: print("forked", file=sys.stderr))
run(["cooldown", "latest", "--json", "--dry-run"])
"""


def test_several_processes_give_the_result_and_warnings_of_one(kata):
    runs = kata.start("One", "Two", "Three", "Four")
    for number, run in enumerate(runs):
        kata.json("decision", "record", run, "--type", "a", "--selected", "b", "--confidence", number / 4, "--yolo")
    with (kata.dir / f"runs/{runs[2]}/decisions.jsonl").open("a") as log:
        log.write('{"torn')
    kata.write(f".kata/runs/{runs[1]}/events.jsonl", "")
    forked, alone = (
        subprocess.run([sys.executable, "-c", COOLDOWN, size], cwd=kata.root, capture_output=True, text=True)
        for size in ("0", "1000000")
    )
    assert ("forked" in forked.stderr, "forked" in alone.stderr) == (sys.platform == "linux", False)
    assert "line 2, was skipped" in forked.stderr
    assert forked.stdout.split('"generatedAt"')[0] == alone.stdout.split('"generatedAt"')[0]
    assert forked.stdout.count('"avgConfidence"') == 3
