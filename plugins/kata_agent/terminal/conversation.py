"""A chat's state: it gives the agent one job at a time, and routes what is typed meanwhile."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from kata import InvalidInput, KataError
from kata_agent.assembly.launch import Launch
from kata_agent.loop.events import Event, FollowUp, Interrupt, Steer
from kata_agent.permissions import Answer
from kata_agent.provider.calls import Failure
from kata_agent.sessions import Session
from kata_agent.terminal.dialogs import approval_from
from kata_agent.terminal.entry import Completions, InputHistory
from kata_agent.terminal.screen import Screen
from kata_agent.terminal.transcript import format_cost
from kata_agent.toolkit.tool import Action

Job = Callable[[], Awaitable[None]]
#: Runs a slash command, given the text after its name.
Handler = Callable[["Conversation", str], None]
# A second slash makes it a path, and a colon a skill.
_SLASH_COMMAND = re.compile(r"/(?P<name>[A-Za-z-]+)(?:\s+(?P<arguments>.*))?", re.DOTALL)


@dataclass(frozen=True)
class SlashCommand:
    description: str
    handler: Handler
    #: How its arguments are written. Empty when it takes none.
    arguments: str
    during_task: bool


class Conversation:
    def __init__(self, launch: Launch, commands: Mapping[str, SlashCommand]) -> None:
        self.launch = launch
        self._commands = commands
        self.agent = launch.agent(self._listen, self._approve)
        history = InputHistory(launch.sessions.folder / "input-history")
        self.screen = Screen(self, history, Completions(self._words, str(launch.home.cwd)))
        self.transcript = self.screen.transcript
        self._jobs: asyncio.Queue[tuple[str, Job]] = asyncio.Queue()
        self._is_working = False

    @property
    def is_busy(self) -> bool:
        return self._is_working or not self._jobs.empty()

    def status_line(self) -> str:
        usage, control = self.agent.usage, self.agent.control
        parts = [self.agent.model.name, f"{usage.prompt:,} in, {usage.output:,} out", format_cost(usage)]
        queued = len(control.steering) + len(control.follow_ups)
        return " · ".join([*parts, f"{queued} queued"] if queued else parts)

    async def work(self) -> None:
        """Runs until it is cancelled. The input is usable while the MCP servers start."""
        self.transcript.activity = "Starting MCP servers"
        async with self.agent:
            while True:
                self.transcript.activity, job = await self._jobs.get()
                self._is_working = True
                with self._reporting():
                    await job()
                self._is_working = False
                self._restore_unsent_input()

    def start(self, label: str, job: Job) -> None:
        self._jobs.put_nowait((label, job))

    def open_step(self, prompt: str) -> None:
        async def carry_out() -> None:
            await self.agent.prompt(prompt)
            if self.launch.after_step:
                self.transcript.note(self.launch.after_step, "cyan")

        self.transcript.user(prompt)
        self.start("Working", carry_out)

    def submit(self, text: str, *, is_follow_up: bool = False) -> None:
        with self._reporting():
            if found := _SLASH_COMMAND.fullmatch(text):
                self.transcript.user(text)
                self._run_command(found["name"], found["arguments"] or "")
            elif text.startswith("!"):
                self.transcript.user(text)
                self._run_shell(text[1:].strip())
            else:
                self.say(text, is_follow_up=is_follow_up)

    def say(self, text: str, *, is_follow_up: bool = False) -> None:
        if self.is_busy:
            self.agent.control.send((FollowUp if is_follow_up else Steer)(text=self.agent.skills.expand(text)))
            self.transcript.user(text, "follow-up " if is_follow_up else "steer ")
        else:
            self.transcript.user(text)
            self.start("Working", partial(self.prompt, text))

    async def prompt(self, text: str) -> None:
        await self.agent.prompt(text)

    def interrupt(self) -> None:
        self.agent.control.send(Interrupt())
        if not self._jobs.empty():
            self._jobs.get_nowait()
            self.transcript.note("Interrupted.", "yellow")
            self._restore_unsent_input()

    def change_session(self, session: Session) -> None:
        self.drop_unused_session()
        self.agent.session = session

    def drop_unused_session(self) -> None:
        """Or `--continue` would find it, and not the last real one."""
        session = self.agent.session
        if session.leaf is None and session.path.exists() and Session(session.path).leaf is None:
            session.path.unlink()

    def _run_command(self, name: str, arguments: str) -> None:
        command = self._commands.get(name)
        if command is None:
            raise InvalidInput(f"There is no command /{name}.", "/help lists them.")
        if arguments and not command.arguments:
            raise InvalidInput(f"/{name} takes no arguments.")
        if not command.during_task:
            self._require_idle(f"/{name}")
        command.handler(self, arguments)

    def _run_shell(self, command: str) -> None:
        async def run() -> None:
            self.transcript.output(await self.agent.run_command(command))

        if not command:
            raise InvalidInput("Give a command after the !.", "For example: !git status")
        self._require_idle("A command")
        self.start("Running your command", run)

    def _require_idle(self, what: str) -> None:
        if self.is_busy:
            raise InvalidInput(f"{what} can't run while the agent works.", "Wait, or press Esc.")

    def _restore_unsent_input(self) -> None:
        """Input that never reached the model must not slip into a later turn."""
        control, draft = self.agent.control, self.screen.draft
        if unsent := [*control.steering, *control.follow_ups]:
            control.steering.clear()
            control.follow_ups.clear()
            draft.text = "\n".join(filter(None, [*unsent, draft.text]))
            draft.cursor_position = len(draft.text)
            self.transcript.note("What was queued was not sent, and is back in the input.", "dim")
        self.screen.app.invalidate()

    def _listen(self, event: Event) -> None:
        self.transcript.take(event)

    async def _approve(self, action: Action) -> Answer:
        self.transcript.request(action)
        title = f"Allow {action.permission}? Type, then Enter:\ny once · a always · n reject · or advice"
        return approval_from(await self.screen.ask(title))

    def _words(self) -> Mapping[str, str]:
        words = {f"/{name}": command.description for name, command in self._commands.items()}
        for prefix in ("/skill:", "$"):
            for name, skill in self.agent.skills.all.items():
                words[prefix + name] = skill.description
        return words

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (KataError, Failure, OSError) as error:
            self.transcript.note(f"error: {error}", "red")
