"""Run a program off the event loop, and hand over its output as it arrives."""

import asyncio
import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Literal

from kata_agent.toolkit.tool import ToolContext
from kata_plugins.processes.api import supervised

ExitStatus = int | Literal["timeout", "cancelled", "enough"]
_CHUNK_BYTES = 1024 * 1024


async def stream(
    command: Sequence[str],
    cwd: Path,
    context: ToolContext,
    take: Callable[[bytes], bool],
    *,
    seconds: float,
    stderr: IO[bytes] | int = subprocess.STDOUT,
) -> ExitStatus:
    """The exit code, or why the program was killed. `take` runs in another thread, and says if it wants more."""
    abandoned = threading.Event()

    def watch(process: "subprocess.Popen[bytes]", arrived: Callable[[float], bytes]) -> ExitStatus:
        deadline = time.monotonic() + seconds
        while (code := process.poll()) is None:
            if context.cancel.is_set() or abandoned.is_set():
                return "cancelled"
            if time.monotonic() >= deadline:
                return "timeout"
            data = arrived(0.02)
            if data and not take(data):
                return "enough"
        return code

    def run() -> ExitStatus:
        # The writing end stays open here too: the program's exit ends the wait, never the end of the pipe.
        reading, writing = os.pipe()
        with open(reading, "rb", 0) as source, open(writing, "wb", 0) as sink, selectors.DefaultSelector() as selector:
            selector.register(source, selectors.EVENT_READ)

            def arrived(wait: float) -> bytes:
                return source.read(_CHUNK_BYTES) if selector.select(wait) else b""

            env, sandbox = context.workplace.env, context.workplace.sandbox
            with (
                sandbox.confine(command, cwd) if sandbox else nullcontext(command) as words,
                supervised(words, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sink, stderr=stderr) as process,
            ):
                ending = watch(process, arrived)
            # One read empties a pipe. More could go on for ever, fed by a daemon that left the group.
            rest = b"" if ending == "enough" else arrived(0)
            if rest:
                take(rest)
            return ending

    if context.cancel.is_set():
        return "cancelled"
    running = asyncio.get_running_loop().run_in_executor(None, run)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        abandoned.set()
        await asyncio.wait([running])
        raise
