"""The `task` tool."""

from collections.abc import Awaitable, Callable, Mapping

from pydantic import BaseModel, Field

from kata import KataError
from kata_agent.loop.events import AgentEnd
from kata_agent.subagents.types import AgentType
from kata_agent.toolkit.tool import Action, Output, Tool, ToolContext, ToolError


class TaskParameters(BaseModel):
    description: str = Field(description="A few words on the task.")
    prompt: str = Field(description="The whole task. The agent sees nothing of this conversation.")
    subagent_type: str
    task_id: str | None = Field(default=None, description="Go on with an earlier task's agent.")


#: Runs a child of this type, and gives its session's id and how it ended.
Delegate = Callable[[AgentType, TaskParameters, ToolContext], Awaitable[tuple[str, AgentEnd]]]


def task_tool(types: Mapping[str, AgentType], delegate: Delegate) -> Tool[TaskParameters]:
    async def run(given: TaskParameters, context: ToolContext) -> Output:
        if given.subagent_type not in types:
            raise ToolError(f"There is no agent type '{given.subagent_type}'. There are: {', '.join(types)}.")
        await context.approve(Action("task", subject=given.subagent_type, preview=given.prompt))
        try:
            child, end = await delegate(types[given.subagent_type], given, context)
        except KataError as error:
            raise ToolError(str(error)) from error
        unfinished = f"\nThe agent did not finish: {end.problem}" if end.problem else ""
        text = f"task_id: {child}\n<task_result>\n{end.text}\n</task_result>{unfinished}"
        return Output(text, {"taskId": child}, is_error=bool(end.problem))

    listing = "".join(f"\n- {kind.name}: {kind.description}" for kind in types.values())
    return Tool(
        "task", f"Hand a task to another agent, and get back its final answer. Types:{listing}", TaskParameters, run
    )
