"""A real Temporal server on loopback, and workers in clones of their own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from support.cli import git

TEMPORAL = shutil.which("temporal")
_PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Temporal:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self.address = f"127.0.0.1:{self._port}"

    def start(self):
        words = [TEMPORAL, "server", "start-dev", "--ip", "127.0.0.1", "--port", str(self._port), "--headless"]
        words += ["--db-filename", str(self._folder / "temporal.db"), "--log-level", "never"]
        env = {"HOME": str(self._folder), "TEMPORAL_VERSION_CHECK_DISABLED": "true"}
        self._process = subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL)
        ask = [TEMPORAL, "operator", "namespace", "describe", "-n", "default", "--address", self.address]
        wait_until(lambda: subprocess.run(ask, env=env, capture_output=True).returncode == 0)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Running(subprocess.Popen):
    """A kata command in the background."""

    def __init__(self, cwd, log, *args, env=None, program=("-m", "kata")):
        self.folder, self._log = cwd, log
        with log.open("wb") as errors:
            argv = [sys.executable, *program, *map(str, args)]
            super().__init__(argv, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=errors, text=True)

    @property
    def said(self):
        return self._log.read_text()

    def await_words(self, text):
        wait_until(lambda: text in self.said or self.poll() is not None)
        assert text in self.said

    def finish(self, code=0):
        printed = self.communicate(timeout=2 * _PATIENCE)[0]
        assert self.returncode == code, printed + self.said
        return printed


class Fleet:
    """Gives the repository at `root` a remote. Each worker has its own clone and state folder."""

    def __init__(self, root, folder, address):
        self.root, self.address, self.remote = Path(root), address, folder / "remote.git"
        self._folder, self._running = folder, []
        git(folder, "init", "--bare", "-b", "main", self.remote)
        if not (self.root / ".git").exists():
            git(root, "init", "-b", "main")
            (self.root / "README").write_text(f"{uuid4()}\n")  # The first commit names the queue.
            git(root, "add", "README")
            git(root, "commit", "-m", "Start")
        git(root, "remote", "add", "origin", self.remote)
        git(root, "push", "origin", "HEAD:main")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._running:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGKILL)
            process.wait()
            process.stdout.close()

    def start(self, cwd, *args, **options):
        self._running.append(Running(cwd, self._folder / f"{len(self._running)}.log", *args, **options))
        return self._running[-1]

    def clone(self, name):
        if not (self._folder / name).exists():
            git(self._folder, "clone", self.remote, name)
        return self._folder / name

    def worker(self, name, command, *flags, env=(), **options):
        env = os.environ | {"XDG_STATE_HOME": str(self._folder / f"{name}-state")} | dict(env)
        words = ("fleet", "worker", "--address", self.address, "--exec", command, *flags)
        worker = self.start(self.clone(name), *words, env=env, **options)
        worker.await_words("takes up to")
        return worker

    def drive(self, *flags):
        return self.start(self.root, "cycle", "drive", "latest", "--fleet", "--address", self.address, "--json", *flags)
