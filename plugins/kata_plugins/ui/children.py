"""Run a `kata` command beside the server. Neither it nor its workers outlive the server, however that ends."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread

from kata import KataError
from kata_plugins.processes.api import supervised

_MOST_BYTES = 1 << 16


class Child:
    def __init__(self, root: Path, arguments: list[str]) -> None:
        self._reply, self._notes = TemporaryFile(), TemporaryFile()  # noqa: SIM115
        # With -P, a folder of the project that is named kata is not imported.
        command = [sys.executable, "-P", "-m", "kata", "--json", *arguments]
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._reply, "stderr": self._notes}
        self._supervision = ExitStack()
        try:
            self._process = self._supervision.enter_context(supervised(command, env=os.environ, cwd=root, **streams))
        except (OSError, ValueError) as error:
            raise KataError(f"The command could not be started: {error}.") from None
        self._waiter = Thread(target=self._wait, daemon=True)
        self._waiter.start()

    def _wait(self) -> None:
        with self._supervision:
            self._process.wait()

    @property
    def is_running(self) -> bool:
        return self._waiter.is_alive()

    def interrupt(self) -> None:
        """Ask the command to end, as Ctrl-C would."""
        self._process.terminate()

    def await_end(self, seconds: float | None = None) -> None:
        self._waiter.join(seconds)

    def warnings(self) -> list[str]:
        lines = os.pread(self._notes.fileno(), _MOST_BYTES, 0).decode(errors="replace").splitlines()
        return [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]

    def error(self) -> KataError | None:
        """Return why a command that has ended failed, if it did."""
        self._reply.seek(0)
        with suppress(ValueError):
            error = json.load(self._reply).get("error")
            return KataError(error["message"], error["hint"], code=error["code"]) if error else None
        return KataError("The command ended without saying why.")

    def close(self) -> None:
        self._reply.close()
        self._notes.close()


def run_to_the_end(root: Path, arguments: list[str]) -> list[str]:
    """Run a command, and return its warnings or raise its error."""
    with closing(Child(root, arguments)) as child:
        child.await_end()
        if error := child.error():
            raise error
        return child.warnings()
