"""A stand-in worker for `--exec`, and the desk from which a test scripts and watches it."""

import json
import os
import select
import shlex
import subprocess
import sys
from pathlib import Path

_PATIENCE = 20


class Desk:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.command = shlex.join([sys.executable, "-I", __file__, str(folder)])
        self._alive = None

    def plan(self, run_id, *turns):
        """What the worker does each time that it is called for the run. The last turn repeats.

        The plan for the id `any` serves each run that has none of its own.
        """
        (self.folder / f"{run_id}.plan").write_text(json.dumps(turns))

    def calls(self, run_id):
        log = self.folder / f"{run_id}.calls"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def steps(self, run_id):
        return [call["env"]["KATA_STEP"] for call in self.calls(run_id)]

    def __enter__(self):
        """Be ready for a turn with `hold`."""
        for name in ("alive", "release"):
            os.mkfifo(self.folder / name)
        self._alive = os.open(self.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        self._release = open(os.open(self.folder / "release", os.O_RDWR), "wb")
        return self

    def __exit__(self, *_):
        os.close(self._alive)
        self.release()

    def await_hold(self):
        assert self._read() == b"!"

    def release(self):
        self._release.close()

    def await_death(self):
        """A pipe reads as ended only when the worker and each of its children is dead."""
        assert self._read() == b""

    def _read(self):
        return os.read(self._alive, 1) if select.select([self._alive], [], [], _PATIENCE)[0] else None


def _hold(desk):
    alive, release = os.open(desk / "alive", os.O_WRONLY), os.open(desk / "release", os.O_RDONLY)
    subprocess.Popen(["cat"], stdin=release, pass_fds=[alive])
    # An orphan in a session of its own: neither in the worker's process group nor among its descendants.
    subprocess.run(f"cat <&{release} &", shell=True, pass_fds=[alive, release], start_new_session=True, check=True)
    os.write(alive, b"!")
    os.read(release, 1)


def _work(desk):
    run_id = os.environ["KATA_RUN"]
    log, plan = desk / f"{run_id}.calls", desk / f"{run_id}.plan"
    plan = plan if plan.exists() else desk / "any.plan"
    env = {name: value for name, value in os.environ.items() if name.startswith("KATA_")}
    with log.open("a") as calls:
        print(
            json.dumps({"env": env, "cwd": os.getcwd(), "argv": sys.argv[2:], "prompt": sys.stdin.read()}), file=calls
        )
    turns = json.loads(plan.read_text()) if plan.exists() else [{}]
    turn = turns[min(len(log.read_text().splitlines()), len(turns)) - 1]
    if turn.get("hold"):
        _hold(desk)
    for folder, files in (
        (".", turn.get("write", {})),
        (env["KATA_OUTPUT_DIR"], turn.get("leave", {"notes.md": "Ok"})),
    ):
        for name, text in files.items():
            Path(folder, name).write_text(text)
    for command in turn["kata"].split(" && ") if "kata" in turn else ():
        subprocess.run([sys.executable, "-m", "kata", *command.format(run=run_id).split()], check=True)
    print(turn.get("say", "Done. All the tests pass."))
    return turn.get("exit", 0)


if __name__ == "__main__":
    sys.exit(_work(Path(sys.argv[1])))
