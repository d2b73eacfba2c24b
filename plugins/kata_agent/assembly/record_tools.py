"""Tools with which the agent adds to a run's record. They go through `Project`, so its rules hold."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from kata import KataError, Manifest, Project
from kata_agent.toolkit.tool import Action, Output, Tool, ToolContext, ToolError

P = TypeVar("P", bound=BaseModel)


class DecisionParameters(BaseModel):
    decision_type: str = Field(description="What kind of choice it is, such as `library`.")
    selection: str
    options: list[str] = []
    confidence: float = Field(ge=0, le=1, description="How likely it is to prove right. Be honest.")
    reasoning: str


class GapParameters(BaseModel):
    description: str
    severity: Literal["low", "medium", "high"]
    kind: Literal["method", "defect"] = "method"
    same_as: str | None = Field(default=None, description="The id of an earlier gap that is the same problem.")


class ArtifactParameters(BaseModel):
    file_path: str
    name: str | None = Field(default=None, description="The name that gates know it by. Default: the file's stem.")
    summary: str = ""


class QuestionParameters(BaseModel):
    question: str = Field(description="What you need to know, or why the task can't be done honestly.")


def record_tools(project: Project, manifest: Manifest) -> list[Tool[Any]]:
    project, run = project.acting_as("agent"), manifest.run_id
    place: dict[str, Any] = {"stage": manifest.stage, "flavor": manifest.flavor, "step": manifest.step_ref}

    async def decision(given: DecisionParameters, _: ToolContext) -> str:
        recorded = await asyncio.to_thread(project.decisions.record, run, **given.model_dump(), **place)
        held = " Its confidence is low, so a person will review it when this step's work is done."
        return "The decision is recorded." + (held if recorded.low_confidence_gate_created else "")

    async def gap(given: GapParameters, _: ToolContext) -> str:
        made = await asyncio.to_thread(project.gaps.record, run, **given.model_dump(), stage=manifest.stage, once=True)
        advice = "" if made.same_as else (await asyncio.to_thread(project.gaps.with_similar, made)).advice
        return "The gap is recorded." + (advice and f"{advice}\nIf one is the same problem, repeat this with same_as.")

    async def artifact(given: ArtifactParameters, context: ToolContext) -> str:
        # Recording copies the file to where it can be read, so it takes the right to read it.
        await context.approve(Action("read", path=(file := context.workplace.resolve(given.file_path))))
        recorded = await asyncio.to_thread(
            project.artifacts.record, run, file, name=given.name, summary=given.summary, **place
        )
        return f"Recorded as {recorded.name}."

    async def ask(given: QuestionParameters, _: ToolContext) -> str:
        await asyncio.to_thread(project.gates.ask, run, given.question)
        return "A person will be asked. Stop now: the step is tried again with their answer."

    return [
        _tool("ask_person", "Do what `kata ask` does: stop the run for a person's answer.", QuestionParameters, ask),
        _tool("record_decision", "Record a choice that shapes the work.", DecisionParameters, decision),
        _tool("record_gap", "Record what the method misses, or a defect left in the product.", GapParameters, gap),
        _tool("record_artifact", "Record a file as an artifact of this step.", ArtifactParameters, artifact),
    ]


def _tool(
    name: str, description: str, parameters: type[P], record: Callable[[P, ToolContext], Awaitable[str]]
) -> Tool[P]:
    async def run(given: P, context: ToolContext) -> Output:
        await context.approve(Action(name))
        try:
            return Output(await record(given, context))
        except KataError as error:
            raise ToolError(str(error)) from error

    return Tool(name, description, parameters, run)
