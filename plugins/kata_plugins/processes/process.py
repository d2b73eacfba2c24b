"""Run another program under a time limit, and leave nothing of it behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Protocol

_MARK_PREFIX = "KATA_PROCESS_"
#: Kills the process group when its input closes, then runs this file to kill what has left the group.
_GUARDIAN = 'read group && { read _; kill -s KILL -- "-$group"; }; exec "$@"'
_is_interrupted: ContextVar[Callable[[], bool]] = ContextVar("is_interrupted", default=lambda: False)


class Confinement(Protocol):
    """Limits that a plugin puts on a program."""

    def confine(self, command: str | Sequence[str], cwd: Path) -> AbstractContextManager[list[str]]:
        """Give the words that run the command within the limits, for the length of the block."""


@dataclass(frozen=True)
class ProcessResult:
    """How a program ended."""

    #: None when it had to be killed.
    exit_code: int | None
    #: The end of what it printed, stdout and stderr together, with secrets masked.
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
    on_stdout: Callable[[bytes], None] | None = None,
    sandbox: Confinement | None = None,
) -> ProcessResult:
    """Run a string in the shell, or a list of arguments without one. `env` adds to kata's own environment.

    `log` keeps the output, less what `stdout` or `on_stdout` takes. Each file is an `OutputLog`: masked, and capped.
    `on_stdout` is given all of stdout as it arrives, unmasked, in another thread. A child left in the background
    can't keep kata waiting. Raises `OSError` when the program can't be started, or a file can't be written.
    `sandbox` limits what the program can reach.
    """
    # Imported here, since the guardian runs this file by itself.
    from kata import inherited
    from kata_plugins.processes.capture import OutputLog, piped_to

    def take_stdout(data: bytes) -> None:
        if stdout:
            printed.write(data)
        if on_stdout:
            on_stdout(data)

    _raise_if_interrupted()
    with ExitStack() as stack:
        output = stack.enter_context(closing(OutputLog(log, env, cwd)))
        printed = stack.enter_context(closing(OutputLog(stdout, env, cwd)))
        errors_to = stack.enter_context(piped_to(output.write))
        prints_to = stack.enter_context(piped_to(take_stdout)) if stdout or on_stdout else errors_to
        given = stack.enter_context(TemporaryFile())
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        if sandbox:
            command = stack.enter_context(sandbox.confine(command, cwd))
        started = time.monotonic()
        environment = {**inherited(), **(env or {})}
        with supervised(command, cwd=cwd, env=environment, stdin=given, stdout=prints_to, stderr=errors_to) as process:
            while process.poll() is None and time.monotonic() - started < timeout and not cancelled():
                # A short program is waited for closely, and a long one cheaply.
                time.sleep(min(0.001 + (time.monotonic() - started) / 20, 0.05))
                _raise_if_interrupted()
            exit_code = process.returncode
        seconds = time.monotonic() - started
    return ProcessResult(exit_code, output.tail, seconds)


@contextmanager
def interrupt_when(asked: Callable[[], bool]) -> Iterator[None]:
    """Once `asked` is true, have `run_process` in this thread kill its program and raise `KeyboardInterrupt`.

    A check that is stopped in this way has neither passed nor failed, so nothing of it is stored.
    """
    token = _is_interrupted.set(asked)
    try:
        yield
    finally:
        _is_interrupted.reset(token)


def _raise_if_interrupted() -> None:
    is_interrupted = _is_interrupted.get()
    if is_interrupted():
        raise KeyboardInterrupt


@contextmanager
def supervised(
    command: str | Sequence[str], *, env: Mapping[str, str], **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a process that does not outlive the block, nor kata. `options` are those of `subprocess.Popen`.

    Its process group is always killed. If it is cut short, so are descendants that left the group.
    """
    mark = _MARK_PREFIX + os.urandom(8).hex()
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
    """Start a shell that kills the tree when its input closes, which happens even if kata gets `kill -9`.

    It starts first, so that the process is never unwatched, and is then told the process group.
    """
    from kata import inherited

    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN, "guardian", sys.executable, "-P", __file__, mark],
        bufsize=0,
        # Without the marks of a kata that started this one, so that it outlives both to do its work.
        env={name: value for name, value in inherited().items() if not name.startswith(_MARK_PREFIX)},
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
    strays = [*family(leader), *_marked(mark)] if is_running else []
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
    send_signal(strays, signal.SIGKILL)


def family(pid: int) -> list[int]:
    """Return a process and all of its descendants."""
    import psutil

    try:
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    except psutil.Error:
        return []


def is_alive(pid: int) -> bool:
    """Return whether a process with this id exists."""
    import psutil

    return bool(psutil.pid_exists(pid))


def _marked(mark: str) -> list[int]:
    """Return the processes that inherited this variable. That finds a daemon even if its parent is gone."""
    import psutil

    return [process.pid for process in psutil.process_iter(["environ"]) if mark in (process.info["environ"] or ())]


def send_signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):  # It has ended by itself, or is another user's.
            os.kill(pid, number)


if __name__ == "__main__":
    send_signal(_marked(sys.argv[1]), signal.SIGKILL)
