"""Start an ACP agent, and carry JSON messages over its standard input and output."""

import asyncio
import json
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import IO, Any

from kata import inherited
from kata_plugins.executors.api import Assignment
from kata_plugins.executors.command import CannotStart, find_program
from kata_plugins.processes.api import OutputLog, supervised

_LONGEST_LINE_BYTES = 32 * 1024 * 1024


class AgentProcess:
    """The transport that the protocol's package talks through. Output that is not a message goes to the log."""

    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        stdin: asyncio.WriteTransport,
        stdout: asyncio.StreamReader,
        log: OutputLog,
    ) -> None:
        self._process, self._stdin, self._stdout, self._log = process, stdin, stdout, log

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    async def send(self, message: dict[str, Any]) -> None:
        if self._stdin.is_closing():
            raise ConnectionError("The agent's input is closed.")
        self._stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        while line := await _read_line(self._stdout):
            with suppress(ValueError, RecursionError):
                message = json.loads(line.decode(errors="replace"))
                if isinstance(message, dict) and "jsonrpc" in message:
                    return message
            self._log.write(line)
        return None

    async def close(self) -> None:
        self._stdin.close()


@asynccontextmanager
async def started(assignment: Assignment, log: OutputLog) -> AsyncIterator[AgentProcess]:
    """Run the agent for the length of the block, then kill it and all that it started."""
    words, tree, loop = assignment.arguments, assignment.project.work_dir, asyncio.get_running_loop()
    command = [find_program(assignment, words[0]), *words[1:]]
    async with AsyncExitStack() as stack:
        if assignment.sandbox:
            command = stack.enter_context(assignment.sandbox.confine(command, tree))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            process = stack.enter_context(supervised(command, cwd=tree, env={**inherited(), **assignment.env}, **pipes))
        except OSError as error:
            raise CannotStart(f"The program '{words[0]}' could not be started: {error.strerror}.") from error
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        stack.callback(stdin.close)
        stdout, stderr = await _reader(process.stdout, stack), await _reader(process.stderr, stack)
        copying = asyncio.create_task(_copy(stderr, log))
        stack.callback(copying.cancel)
        yield AgentProcess(process, stdin, stdout, log)
        if process.poll() is not None:
            # Its last words may still be in the pipe, unless a child holds that open.
            await asyncio.wait([copying], timeout=1)


async def _reader(pipe: IO[bytes] | None, stack: AsyncExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit=_LONGEST_LINE_BYTES)
    loop = asyncio.get_running_loop()
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    stack.callback(transport.close)
    return reader


async def _copy(stream: asyncio.StreamReader, log: OutputLog) -> None:
    # The log is given whole lines, since a secret that other output splits would not be masked.
    while line := await _read_line(stream):
        log.write(line)


async def _read_line(stream: asyncio.StreamReader) -> bytes:
    await asyncio.sleep(0)  # A flood of lines must not keep kata from watching the time limit.
    try:
        return await stream.readline()
    except ValueError:
        return b"[kata left out a line of more than 32 MiB]\n"
