"""One registry for every tool, and the one way in which a call is run."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from kata_agent.provider.calls import ToolSchema
from kata_agent.provider.messages import ToolCall, ToolResult
from kata_agent.toolkit.tool import Output, Refusal, Tool, ToolContext, ToolError
from kata_agent.toolkit.truncation import truncate


class Registry:
    def __init__(self, tools: Iterable[Tool[Any]] = ()) -> None:
        self.tools: dict[str, Tool[Any]] = {}
        for tool in tools:
            self.add(tool)

    def add(self, tool: Tool[Any]) -> None:
        if self.tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"two tools are named {tool.name}")

    def schemas(self) -> list[ToolSchema]:
        return [ToolSchema(tool.name, tool.description, _schema(tool)) for tool in self.tools.values()]

    async def run(self, call: ToolCall, context: ToolContext) -> ToolResult:
        """A failure of any kind comes back as text, so that the model can react to it."""
        tool = self.tools.get(call.name)
        try:
            if tool is None:
                raise ToolError(f"There is no tool '{call.name}'. There are: {', '.join(self.tools) or 'none'}.")
            output = await tool.run(_arguments(tool, call), context)
        except Refusal as refusal:
            output = Output(str(refusal), {"refusedBy": refusal.by}, is_error=True)
        except ToolError as error:
            output = Output(str(error), is_error=True)
        except Exception as error:
            output = Output(f"{type(error).__name__}: {error}", is_error=True)
        keep = tool.keep if tool else "start"
        text = output.text if output.is_cut else truncate(output.text, keep, context.workplace.spills)
        return ToolResult(
            call_id=call.id, name=call.name, text=text, is_error=output.is_error, metadata=output.metadata
        )


def _schema(tool: Tool[Any]) -> dict[str, Any]:
    return tool.schema or _untitled(tool.parameters.model_json_schema())


def _arguments(tool: Tool[Any], call: ToolCall) -> Any:
    given = {name: value for name, value in call.arguments.items() if value is not None or _keeps_null(tool, name)}
    try:
        return tool.parameters.model_validate(given)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise ToolError(f"Invalid arguments for {tool.name}. {faults}") from None


def _keeps_null(tool: Tool[Any], name: str) -> bool:
    """Models write `null` for an optional argument that they mean to leave out. Some tools give it a meaning."""
    schema = _schema(tool)
    form = schema.get("properties", {}).get(name)
    return name in schema.get("required", ()) or not isinstance(form, dict) or "null" in form.get("type", "null")


def _untitled(schema: dict[str, Any]) -> dict[str, Any]:
    """Pydantic's titles only repeat the names, and cost tokens in every request."""
    properties = {name: _without_title(field) for name, field in schema.get("properties", {}).items()}
    return _without_title(schema) | {"properties": properties}


def _without_title(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != "title"}
