"""How near a fleet comes to the time that its steps alone would take."""

import shlex
import time

from projects import Generator

_BETS, _STEPS, _SECONDS, _WORKERS, _JOBS = 32, 2, 5, 2, 4
_TARGET = 1.3


def fleet(top):
    """The server, the coordinator and the workers all share this machine."""
    from support.cli import Kata
    from support.fleet import TEMPORAL, Fleet, Temporal

    label = f"`cycle drive --fleet`, {_BETS} bets on {_WORKERS * _JOBS} slots / their steps alone"
    if not TEMPORAL:
        print(f"| {label} | Temporal's CLI is not on PATH | | | | |")
        return
    project = Generator(top / "fleet" / "project")
    Kata(project.root).define("sleep", *({"type": f"sleep-{number}"} for number in range(_STEPS)))
    project.project.configure({"flavors": {"default": {"build": "sleep"}}, "execution": {"worktreeDir": "../trees"}})
    step = f"sleep {_SECONDS}; echo $KATA_RUN > $KATA_STEP.txt; echo Done > $KATA_OUTPUT_DIR/notes.md"
    with Temporal(top / "fleet") as server, Fleet(project.driveable(_BETS), top / "fleet", server.address) as machines:
        for number in range(_WORKERS):
            machines.worker(f"worker-{number}", shlex.join(["sh", "-c", step]), "--jobs", _JOBS)
        started = time.perf_counter()
        machines.drive().finish()
        seconds = time.perf_counter() - started
    ideal = _BETS * _STEPS * _SECONDS / (_WORKERS * _JOBS)
    verdict = f"{_TARGET}, {'met' if seconds / ideal <= _TARGET else 'MISSED'}"
    print(
        f"| {label} | {seconds * 1000:.0f} ms | {ideal * 1000:.0f} ms | {seconds / ideal:.2f} | {verdict} | |",
        flush=True,
    )
