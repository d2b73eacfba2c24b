"""A drive with `--watch` in a process of its own, and what it has printed so far."""

import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_PATIENCE = 90


class Watcher:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    def until(self, condition):
        """Return the condition's value once it holds, which must be before the drive ends."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            has_ended = self.process.poll() is not None
            if value := condition():
                return value
            assert not has_ended, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.05)

    def says(self, text, times=1):
        self.until(lambda: self.output.count(text) >= times)

    def exit_code(self):
        self.until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.exit_code()


@contextmanager
def watching(kata, *args):
    with TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        # A shell starts background jobs with Ctrl-C ignored, which a child inherits; a handler is not inherited.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(kata.argv(*args, "--watch"), cwd=kata.root, stdout=log, stderr=log) as process:
            signal.signal(signal.SIGINT, previous)
            try:
                yield Watcher(process, Path(log.name))
            finally:
                process.kill()
