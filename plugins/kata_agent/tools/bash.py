"""Run a shell command."""

import asyncio
import codecs
import shutil
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel, Field

from kata_agent.toolkit.tool import Action, Output, Tool, ToolContext
from kata_agent.toolkit.truncation import Spills, shortened, truncate
from kata_agent.tools.streaming import stream
from kata_plugins.processes.api import OutputLog, mask_secrets

_MOST_HELD = 1024 * 1024


class Parameters(BaseModel):
    command: str = Field(min_length=1)
    description: str = Field(default="", description="What the command is for, in a few words")
    timeout: int = Field(default=120_000, gt=0, description="In milliseconds")


class _Capture:
    """Output, in memory until it is too long. After that it goes to a capped file, and memory holds its end."""

    def __init__(self, spills: Spills) -> None:
        self._spills = spills
        self._held = bytearray()
        self._file: OutputLog | None = None
        self._path = ""

    def add(self, data: bytes) -> None:
        self._held += data
        if self._file:
            self._file.write(data)
        elif len(self._held) > _MOST_HELD:
            with self._spills.new() as spill:
                self._path = spill.name
            self._file = OutputLog(Path(self._path))
            self._file.write(bytes(self._held))
        del self._held[:-_MOST_HELD]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def text(self) -> str:
        text = mask_secrets(self._held.decode(errors="replace"))
        if self._file:
            return f"[Only the end is shown. Up to 8 MiB of the output is in {self._path}]\n{shortened(text, 'end')}"
        return truncate(text, "end", self._spills)


async def _run(given: Parameters, context: ToolContext) -> Output:
    await context.approve(Action("bash", command=given.command, preview=given.description))
    workplace, loop = context.workplace, asyncio.get_running_loop()
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    capture = _Capture(workplace.spills)

    def take(data: bytes) -> bool:
        capture.add(data)
        if text := decoder.decode(data):
            loop.call_soon_threadsafe(context.progress, text)
        return True

    command = [shutil.which("bash", path=workplace.env.get("PATH")) or "/bin/sh", "-c", given.command]
    with closing(capture):
        ending = await stream(command, workplace.cwd, context, take, seconds=given.timeout / 1000)
    if isinstance(ending, int):
        status = f"[Exit code {ending}]" if ending >= 0 else f"[Killed by signal {-ending}]"
    else:
        status = f"[Timed out after {given.timeout} ms]" if ending == "timeout" else "[Cancelled]"
    printed = (await asyncio.to_thread(capture.text)).removesuffix("\n")
    metadata = {"exitCode": ending} if isinstance(ending, int) else {"exitCode": None, "stoppedBy": ending}
    return Output(f"{printed}\n{status}" if printed else status, metadata, is_error=ending != 0, is_cut=True)


TOOL = Tool(
    "bash",
    "Run a command in a new shell in the working directory, with no input. Background jobs end when it does.",
    Parameters,
    _run,
    keep="end",
)
