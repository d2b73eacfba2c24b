"""`make bench`: time whole processes in interleaved pairs, and print medians and ratios against their targets."""

import json
import os
import platform
import resource
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ceremony import ceremony
from fleet import fleet
from many_files import many_files
from pages import pages
from projects import Generator
from proof import SUITE, fixed_repository

HERE = Path(__file__).parent
KATA = str(Path(sys.executable).with_name("kata"))
sys.path.insert(0, str(HERE.parent))
# No account is reached, and bytecode is cached as it is in an installed copy.
ENV = {k: v for k, v in os.environ.items() if not k.startswith(("KATA_", "ANTHROPIC_", "OPENAI_", "PYTHONDONTWRITE"))}


def process(folder, *argv, stdin=None):
    """Seconds, and the peak megabytes of the largest process. A small parent starts it, as a fork inherits the peak."""
    timed = [sys.executable, "-S", HERE / "stopwatch.py", *map(str, argv)]
    done = subprocess.run(timed, cwd=folder, env=ENV, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1024**2 if sys.platform == "darwin" else 1024)


def kata(folder, *arguments):
    return partial(process, folder, KATA, *arguments)


def compare(label, work, baseline, target, pairs=21):
    work(), baseline()
    samples = [(work(), baseline()) for _ in range(pairs)]
    own, base = (median(sample[side][0] for sample in samples) for side in (0, 1))
    ratio = median(one[0] / other[0] for one, other in samples)
    peak = max(one[1] for one, _ in samples)
    verdict = "met" if ratio <= target else "MISSED"
    memory = f"{peak:.0f} MB" if peak else ""
    print(
        f"| {label} | {own * 1000:.0f} ms | {base * 1000:.0f} ms | {ratio:.2f} | {target:g}, {verdict} | {memory} |",
        flush=True,
    )


def through_mcp(folder, run, baseline):
    with subprocess.Popen(
        [KATA, "mcp"], cwd=folder, env=ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def send(method, params, **more):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}),
                file=server.stdin,
                flush=True,
            )

        def step_next():
            started = time.perf_counter()
            send("tools/call", {"name": "step_next", "arguments": {"run": run}}, id=1)
            assert '"ready"' in server.stdout.readline()
            return time.perf_counter() - started, 0

        client = {"name": "bench", "version": "0"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=0)
        server.stdout.readline()
        send("notifications/initialized", {})
        compare("`step_next` through `kata mcp` / F", step_next, baseline, 0.05)


def before_tool(folder, run, baseline):
    for label, command in (("a test run", "pytest -q > log.txt"), ("`step next`", f"kata step next {run}")):
        event = {"hook_event_name": "PreToolUse", "session_id": "bench", "tool_name": "Bash"}
        stdin = json.dumps(event | {"tool_input": {"command": command}}).encode()
        hook = partial(process, folder, f"{KATA}-hook", stdin=stdin)
        compare(f"`kata-hook` before {label} / F", hook, baseline, 0.35)


def first_request(folder):
    from support.scripted import ScriptedServer, say

    arrived = []
    with ScriptedServer() as server:
        server.script(lambda _: arrived.append(time.perf_counter()) or say("Done"))
        started = time.perf_counter()
        argv = [KATA, "code", "-p", "Hello", "--model", "openai/any"]
        subprocess.run(argv, cwd=folder, env=ENV | server.env, stdout=subprocess.DEVNULL, check=True)
    return arrived[0] - started, 0


def frequent_commands(top):
    small, large, tenth = (Generator(top / name) for name in ("small", "large", "tenth"))
    runs = {small: small.cycle("now", 5, 50)[0], large: large.cycle("now", 100, 10_000)[0]}
    tenth.cycle("now", 10, 10_000)
    f = partial(process, small.root, sys.executable, HERE / "baseline_f.py")
    j = partial(process, large.root, sys.executable, HERE / "baseline_j.py")
    ask = {one: kata(one.root, "step", "next", run, "--json") for one, run in runs.items()}
    choice = ("--type", "library", "--selected", "sqlite", "--confidence", "0.9", "--json")
    record = {one: kata(one.root, "decision", "record", run, *choice) for one, run in runs.items()}
    cooldown = {one: kata(one.root, "cooldown", "now", "--json") for one in (large, tenth)}

    compare("`step next --json` / F", ask[small], f, 1.15)
    compare("`decision record --json` / F", record[small], f, 1.2)
    compare("`--help` / F", kata(small.root, "--help"), f, 0.6)
    compare("`--version` / F", kata(small.root, "--version"), f, 0.6)
    compare("`step next`, large / small", ask[large], ask[small], 1.15)
    compare("`decision record`, large / small", record[large], record[small], 1.15)
    before_tool(small.root, runs[small], f)
    through_mcp(small.root, runs[small], f)
    compare("`kata code -p` to its first request / F", partial(first_request, small.root), f, 2.5, pairs=5)
    compare("`cooldown --json`, large / J", cooldown[large], j, 0.6, pairs=7)
    compare("`cooldown --json`, large / a tenth of it", cooldown[large], cooldown[tenth], 10, pairs=3)


def long_history(top):
    short, long = Generator(top / "short"), Generator(top / "long")
    for one, cycles in ((short, 20), (long, 200)):
        one.history(cycles)
        one.cycle("now", 5, 50)
    for command in (["status"], ["cooldown", "now"]):
        label = f"`{command[0]} --json`, 200 / 20 finished cycles"
        compare(label, kata(long.root, *command, "--json"), kata(short.root, *command, "--json"), 1.5)
    for one in (short, long):
        one.put_in_git()
        for run in one.cycle("waiting", 5, 50):
            one.project.gates.ask(run, "Which format?")
    pages(short, long, KATA, ENV, compare)


def driving(top):
    """Processor time, the workers' and git's included, since a drive also waits for the disk."""
    numbers = count()

    def drive(bets):
        root = Generator(top / f"drive-{next(numbers)}").driveable(bets)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        worker = "sh -c 'echo Done > $KATA_OUTPUT_DIR/change-notes.md; echo $KATA_RUN > work.txt'"
        _, peak = process(root, KATA, "cycle", "drive", "latest", "--exec", worker)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak

    compare("`cycle drive`, processor time of 100 / 10 bets", partial(drive, 100), partial(drive, 10), 11, pairs=1)


def checking(top):
    root, limits = fixed_repository(top / "checked"), count(2)

    def check(*, is_base_known):
        (root / "kata/limit.py").write_text(f"LIMIT = {next(limits)}\n")
        if not is_base_known:
            shutil.rmtree(top / "kata/proof", ignore_errors=True)
        return process(root, KATA, "check", "--test-command", SUITE)

    suite = partial(process, root, "/bin/sh", "-c", SUITE)
    compare("`kata check` / the suite alone", partial(check, is_base_known=False), suite, 2.5, pairs=3)
    compare("`kata check`, base known / the suite alone", partial(check, is_base_known=True), suite, 1.4, pairs=3)


if __name__ == "__main__":
    os.environ.pop("KATA_DIR", None)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Work / baseline | Median | Baseline | Ratio | Target | Peak memory |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as top:
        ENV["XDG_CACHE_HOME"] = top
        frequent_commands(Path(top))
        long_history(Path(top))
        driving(Path(top))
        checking(Path(top))
        fleet(Path(top))
        ceremony(Path(top), KATA, ENV)
        many_files(Path(top), KATA, ENV)
