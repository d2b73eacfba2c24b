"""One agent in one session: the conversation that the loop is run on."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from kata import InvalidInput
from kata_agent.assembly.connection import Connection, connect
from kata_agent.assembly.equipment import Equipment
from kata_agent.assembly.mentions import calls_for_mentions
from kata_agent.assembly.system_prompt import system_prompt
from kata_agent.config import AgentConfig, load_config
from kata_agent.loop.asking import Retries, ask
from kata_agent.loop.control import Control
from kata_agent.loop.events import AgentEnd, Emit, Error, Event, Spent, Status, ToolEnd, ToolStart, ToolUpdate
from kata_agent.loop.turns import Turn, run_loop
from kata_agent.mcp_client import Servers
from kata_agent.provider.calls import Effort, Failure, Request
from kata_agent.provider.keys import redact
from kata_agent.provider.messages import Message, ToolCall, ToolResult, Usage, UserMessage
from kata_agent.sessions import Limits, Session, Sessions, compact, needs_compaction
from kata_agent.skills import Skills
from kata_agent.subagents.rights import ChildRights, Rights
from kata_agent.subagents.task import TaskParameters, task_tool
from kata_agent.subagents.types import AgentType
from kata_agent.toolkit.registry import Registry
from kata_agent.toolkit.tool import Action, Refusal, ToolContext, Workplace

#: A user who runs a command is there to stop it.
_USER_COMMAND_MILLISECONDS = 24 * 60 * 60 * 1000


@dataclass(frozen=True)
class Subagent:
    """What sets a child agent apart from its parent."""

    kind: AgentType
    rights: Rights


class Agent:
    """Use it in `async with`, which starts and stops the MCP servers."""

    def __init__(
        self,
        equipment: Equipment,
        session: Session,
        connection: Connection,
        emit: Emit,
        *,
        child: Subagent | None = None,
        effort: Effort | None = None,
    ) -> None:
        self.model, self._endpoint = connection
        self.control = Control()
        #: Its own and its children's.
        self.usage = Usage()
        self._equipment = equipment
        self._listener = emit
        self._child = child
        #: The user's choice, for any model and any child. None lets the config decide.
        self._effort = effort
        #: Calls that show what the user has named with `@`. They run before the next request.
        self._mentions: dict[str, ToolCall] = {}
        self.session = session

    @property
    def session(self) -> Session:
        return self._session

    @session.setter
    def session(self, session: Session) -> None:
        """What was read, and what was allowed "always", belongs to one session."""
        self._session = session
        self._workplace = Workplace(
            self._equipment.home.cwd, self._equipment.env, sandbox=self._equipment.extras.sandbox
        )
        self._equip()

    @property
    def config(self) -> AgentConfig:
        return self._equipment.config

    @property
    def skills(self) -> Skills:
        return self._equipment.skills

    @property
    def servers(self) -> Servers:
        return self._equipment.servers

    async def __aenter__(self) -> Self:
        try:
            await self.servers.start()
        except BaseException:
            await self.servers.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.servers.close()

    async def prompt(self, text: str, piped: str = "") -> AgentEnd:
        """Answer a user, who may name skills and files. Piped input is only data, and names neither."""
        message = self.skills.expand(text)
        if piped.strip():
            message += f"\n\n<stdin>\n{piped}\n</stdin>"
        self._mentions = calls_for_mentions(text, self._workplace.cwd)
        self.control.cancel.clear()
        return await self.work_on(message)

    async def run_command(self, command: str) -> str:
        """Run the user's own command, which needs no approval. The model sees it with the next prompt."""

        async def approve(_: Action) -> None:
            pass

        self.control.cancel.clear()
        call = ToolCall(id="!", name="bash", arguments={"command": command, "timeout": _USER_COMMAND_MILLISECONDS})
        output = (await self._run_for_user(call, approve)).text
        self._add_user_text(f"I ran a command.\n<command>\n{command}\n</command>\n<output>\n{output}\n</output>")
        return output

    async def work_on(self, text: str) -> AgentEnd:
        self.session.set_model(self.model.name)
        self._add_user_text(text)
        own_limit = self._child.kind.steps if self._child else None
        most_turns = own_limit or self.config.max_turns
        return await run_loop(self, self.control, self._emit, most_turns=most_turns)

    def switch_model(self, name: str) -> None:
        self.model, self._endpoint = connect(self.config, name, self._effort)

    def reload(self) -> None:
        """Read the config, the instruction files and the skills again."""
        home = self._equipment.home
        self._equipment.configure(load_config(home.root, home.kata_dir))
        self.switch_model(self.model.name)
        self._equip()

    async def compact_now(self) -> bool:
        self.control.cancel.clear()
        return await self._compact(overflowed=True)

    async def next_turn(self) -> Turn:
        self._equipment.extras.before_request()
        await self._attach_mentions()
        rights = self._rights
        types = {
            name: kind
            for name, kind in self._equipment.types.items()
            if not rights.is_denied(Action("task", subject=name))
        }
        offered = self._equipment.tools(self.model)
        if types:
            offered.append(task_tool(types, self._delegate))
        tools = Registry(tool for tool in offered if not rights.hides(tool.name))
        schemas = tools.schemas()
        overhead = len(self._system) + sum(len(s.description) + len(json.dumps(s.parameters)) for s in schemas)
        if self.config.compaction.enabled and needs_compaction(self.session, self._limits, overhead):
            try:
                await self._compact(overflowed=False)
            except Failure as failure:
                # The history may still fit; if it does not, the overflow says so.
                self._emit(Error(message=f"Compaction failed: {failure}", fatal=False))
        request = Request(self.model, self._endpoint, self._system, self.session.context(), schemas)
        return Turn(request, partial(self._run_tool, tools, rights), self._retries)

    async def shrink(self) -> list[Message] | None:
        has_shrunk = self.config.compaction.enabled and await self._compact(overflowed=True)
        return self.session.context() if has_shrunk else None

    def lower_output_limit(self) -> bool:
        """Fall back on a local model's limit, unless the config sets one."""
        cautious = self.config.model_record(self.model.provider, self.model.id).output_limit
        if cautious >= self.model.output_limit:
            return False
        self.model = replace(self.model, output_limit=cautious)
        return True

    def append(self, message: Message) -> None:
        if isinstance(message, UserMessage):
            self._mentions |= calls_for_mentions(message.text, self._workplace.cwd)
            self._add_user_text(message.text)
        else:
            self.session.append(message)

    def _add_user_text(self, text: str) -> None:
        self.session.append(UserMessage(text=redact(text.encode(errors="replace").decode())))

    async def _attach_mentions(self) -> None:
        """The rules apply as to any read, since a prompt may hold text that someone else wrote."""
        mentions, self._mentions = self._mentions, {}
        for name, call in mentions.items():
            self._emit(ToolStart(call=call))
            result = await self._run_for_user(call, self._rights.approve)
            self._emit(ToolEnd(result=result))
            self._add_user_text(f'<attached path="{name}">\n{result.text}\n</attached>')

    async def _run_for_user(self, call: ToolCall, approve: Callable[[Action], Awaitable[None]]) -> ToolResult:
        def progress(text: str) -> None:
            self._emit(ToolUpdate(call_id=call.id, text=redact(text)))

        context = ToolContext(self._workplace, self.control.cancel, approve, self._rights.is_denied, progress)
        return _redacted(await Registry(self._equipment.tools(self.model)).run(call, context))

    def _equip(self) -> None:
        self._rights: Rights = self._child.rights if self._child else self._equipment.new_guard()
        self._write_system_prompt()

    def _write_system_prompt(self) -> None:
        self._system = system_prompt(self._equipment, self._child.kind.prompt if self._child else "")

    @property
    def _retries(self) -> Retries:
        return replace(self.config.retries(), longest_wait=self._equipment.extras.longest_wait)

    @property
    def _limits(self) -> Limits:
        return Limits.for_model(self.model, self.config.compaction.reserve, self.config.compaction.keep)

    async def _compact(self, *, overflowed: bool) -> bool:
        if has_shrunk := await compact(self.session, self._limits, self._summarise, overflowed=overflowed):
            self._write_system_prompt()
        return has_shrunk

    async def _summarise(self, system: str, text: str) -> str:
        def emit_aside(event: Event) -> None:
            """The summary costs like any reply, but is not one."""
            if isinstance(event, Spent | Status | Error):
                self._emit(event)

        self._equipment.extras.before_request()
        self._emit(Status(status="busy", detail="Compacting the conversation."))
        request = Request(replace(self.model, thinking_budget=None), self._endpoint, system, [UserMessage(text=text)])
        return (await ask(request, self._retries, emit_aside, self.control.cancel)).text

    async def _run_tool(
        self, tools: Registry, rights: Rights, call: ToolCall, cancel: asyncio.Event, progress: Callable[[str], None]
    ) -> ToolResult:
        async def approve(action: Action) -> None:
            is_own_output = not action.writes and action.path in self._workplace.spills.paths
            if not is_own_output:
                await rights.approve(action)

        try:
            await rights.check_repeat(call.name, call.arguments)
        except Refusal as refusal:
            metadata = {"refusedBy": refusal.by}
            return ToolResult(call_id=call.id, name=call.name, text=str(refusal), is_error=True, metadata=metadata)
        context = ToolContext(self._workplace, cancel, approve, rights.is_denied, lambda text: progress(redact(text)))
        return _redacted(await tools.run(call, context))

    async def _delegate(self, kind: AgentType, task: TaskParameters, context: ToolContext) -> tuple[str, AgentEnd]:
        def listen(event: Event) -> None:
            if isinstance(event, Spent):
                self._emit(event)
            elif isinstance(event, ToolStart):
                context.progress(f"{kind.name}: {event.call.name}\n")

        equipment = self._equipment
        own = Connection(self.model, self._endpoint)
        connection = connect(self.config, kind.model, self._effort) if kind.model else own
        rights = ChildRights(self._rights, kind, equipment.home.root, equipment.extras.asker)
        session = self._child_session(task.task_id)
        child = Agent(equipment, session, connection, listen, child=Subagent(kind, rights), effort=self._effort)
        child.control.cancel = context.cancel
        return child.session.id, await child.work_on(task.prompt)

    def _child_session(self, task_id: str | None) -> Session:
        home = self._equipment.home
        sessions = Sessions(home.sessions_dir)
        if task_id is None:
            return sessions.create(home.cwd, parent=self.session.id)
        if not any(known.id == task_id and known.parent == self.session.id for known in sessions.all()):
            raise InvalidInput(f"'{task_id}' is not a task of this session.", "Leave task_id out to start a new one.")
        return sessions.open(task_id)

    def _emit(self, event: Event) -> None:
        if isinstance(event, Spent):
            self.usage += event.usage
        self._listener(event)


def _redacted(result: ToolResult) -> ToolResult:
    """A key can turn up in a file that is read, and must go no further."""
    facts = {key: redact(value) if isinstance(value, str) else value for key, value in result.metadata.items()}
    return result.model_copy(update={"text": redact(result.text), "metadata": facts})
