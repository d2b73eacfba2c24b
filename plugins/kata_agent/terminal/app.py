"""Open a chat, and close it so that no process outlives it."""

import asyncio
import signal
import warnings
from contextlib import suppress

from kata import __version__
from kata_agent.assembly.launch import Launch
from kata_agent.terminal.commands import COMMANDS
from kata_agent.terminal.conversation import Conversation


def chat(launch: Launch, prompt: str = "") -> None:
    asyncio.run(_chat(launch, prompt))


async def _chat(launch: Launch, prompt: str) -> None:
    conversation = Conversation(launch, COMMANDS)
    screen, transcript, loop = conversation.screen, conversation.transcript, asyncio.get_running_loop()
    transcript.note(f"kata {__version__} in {launch.home.cwd}. /help lists the commands and keys.", "dim")
    transcript.replay(conversation.agent.session.context())
    if launch.opening:
        conversation.open_step(launch.first_prompt(prompt))
    elif prompt:
        conversation.submit(prompt)
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, screen.leave)

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        """Written to stderr, it would land in the middle of the input. It may come from a tool's thread."""
        loop.call_soon_threadsafe(transcript.note, f"warning: {message}", "yellow")

    before, warnings.showwarning = warnings.showwarning, show_warning
    working = asyncio.create_task(conversation.work())
    working.add_done_callback(lambda _: screen.leave())
    try:
        with suppress(EOFError):
            await screen.run()
    finally:
        warnings.showwarning = before
        conversation.interrupt()
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working
        conversation.drop_unused_session()
    if (session := conversation.agent.session).leaf:
        transcript.note(f"Go on with `kata code --resume {session.id}`.", "dim")
    screen.scrollback.flush()
