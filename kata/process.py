"""Run another program under a time limit, and leave nothing of it behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

_TAIL_BYTES = 4000
_GUARDIAN = """
read group && { read _; kill -s KILL -- "-$group"; }
for environ in $(grep -l "$1" /proc/[0-9]*/environ); do
    pid=${environ#/proc/}
    kill -s KILL "${pid%/environ}"
done
"""


@dataclass(frozen=True)
class ProcessResult:
    #: None when it had to be killed.
    exit_code: int | None
    #: The end of what it printed, stdout and stderr together.
    output_tail: str
    seconds: float


def run_process(
    command: str | Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    log: Path | None = None,
    stdout: Path | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> ProcessResult:
    """Run a string in the shell, or a list of arguments without one. `env` adds to kata's own environment.

    Input and output are files, not pipes, so a child left in the background can't keep kata waiting.
    `log` keeps the whole output, less what `stdout` takes. Raises `OSError` when the program can't be started.
    """
    with (
        log.open("w+b") if log else TemporaryFile() as output,
        stdout.open("wb") if stdout else nullcontext(output) as printed,
        TemporaryFile() as given,
    ):
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        started = time.monotonic()
        environment = {**os.environ, **(env or {})}
        with supervised(command, cwd=cwd, env=environment, stdin=given, stdout=printed, stderr=output) as process:
            while process.poll() is None and time.monotonic() - started < timeout and not cancelled():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
            exit_code = process.returncode
        return ProcessResult(exit_code, _tail(output), time.monotonic() - started)


@contextmanager
def supervised(
    command: str | Sequence[str], *, env: Mapping[str, str], **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a process that does not outlive the block, nor kata. `options` are those of `subprocess.Popen`.

    Its process group is always killed. If it is cut short, so are descendants that left the group.
    """
    mark = f"KATA_PROCESS_{os.urandom(8).hex()}"
    with _guardian(mark) as watch:
        process = subprocess.Popen(
            command, shell=isinstance(command, str), env={**env, mark: "1"}, start_new_session=True, **options
        )
        try:
            watch(process.pid)
            yield process
        finally:
            _kill_tree(process.pid, mark, is_running=process.poll() is None)
            process.wait()


@contextmanager
def _guardian(mark: str) -> Iterator[Callable[[int], object]]:
    """A shell that kills the tree when its input closes, which happens even if kata gets `kill -9`.

    It starts first, so that the process is never unwatched, and is then told the process group.
    """
    if sys.platform == "win32":
        yield lambda _: None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN, "guardian", mark],
        bufsize=0,
        env={"PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", "")])},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guardian:
        try:
            yield lambda group: guardian.stdin and guardian.stdin.write(b"%d\n" % group)
        finally:
            guardian.kill()


def _kill_tree(leader: int, mark: str, *, is_running: bool) -> None:
    if sys.platform == "win32":
        if is_running:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
        return
    strays = [*_descendants(leader), *_marked(mark)] if is_running else []
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
    for pid in strays:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)


def _marked(mark: str) -> Iterator[int]:
    """On Linux, a daemon whose parent is gone is still known by the variable that it inherited."""
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark.encode() in environ.read_bytes():
                yield int(environ.parent.name)


def _descendants(ancestor: int) -> list[int]:
    parents = _parents()
    found = [ancestor]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid and child not in found]
    return found[1:]


def _parents() -> dict[int, int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError, IndexError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    if not parents:
        with suppress(OSError, ValueError):
            listing = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, check=False).stdout
            parents = {int(pid): int(parent) for pid, parent in map(bytes.split, listing.splitlines())}
    return parents


def _tail(output: IO[bytes]) -> str:
    size = output.seek(0, os.SEEK_END)
    output.seek(max(0, size - _TAIL_BYTES))
    return output.read(_TAIL_BYTES).decode(errors="replace").strip()
