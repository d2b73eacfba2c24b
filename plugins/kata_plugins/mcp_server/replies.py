"""Make one tool call, and turn whatever happens into a document."""

import traceback
import warnings
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kata import Blocked, InvalidInput, KataError, KataWarning, NotFound, Project, to_json
from kata_plugins.mcp_server.tools import TOOLS, Call
from kata_plugins.processes.api import interrupt_when

_warnings: ContextVar[list[str]] = ContextVar("warnings")


def route_warnings() -> None:
    """Give each of kata's warnings to the call that caused it. `catch_warnings` would mix up concurrent calls."""
    show_elsewhere = warnings.showwarning

    def show(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        caught = _warnings.get(None)
        if caught is not None and isinstance(message, KataWarning):
            caught.append(str(message))
        else:
            show_elsewhere(message, *args, **kwargs)

    warnings.simplefilter("always", KataWarning)
    warnings.showwarning = show


def reply(
    folder: Path, name: str, arguments: Mapping[str, Any], cancelled: Callable[[], bool]
) -> tuple[dict[str, Any], bool]:
    """Return the call's document, and whether it is an error. A refusal by a gate is not an error."""
    caught: list[str] = []
    token = _warnings.set(caught)
    failed = False
    try:
        call = _parsed(name, arguments)
        project = Project(folder).acting_as("agent")
        project.config  # noqa: B018 - a broken config stops every tool, as it does every command
        with interrupt_when(cancelled):
            document = to_json(call.answer(project))
    except KeyboardInterrupt:
        document, failed = {"error": {"code": "interrupted", "message": "The call was cancelled.", "hint": ""}}, True
    except Blocked as refusal:
        document = {"status": "blocked", **_described(refusal)}
    except Exception as error:
        document, failed = {"error": _described(error)}, True
    finally:
        _warnings.reset(token)
    if caught:
        document["warnings"] = list(dict.fromkeys([*document.get("warnings", ()), *caught]))
    return document, failed


def _parsed(name: str, arguments: Mapping[str, Any]) -> Call:
    if name not in TOOLS:
        raise NotFound(f"Unknown tool '{name}'.", f"Choose from: {', '.join(TOOLS)}.")
    try:
        return TOOLS[name].model_validate(arguments)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        hint = f"It takes: {', '.join(TOOLS[name].model_fields)}."
        raise InvalidInput(f"Invalid arguments for {name}: {faults}.", hint) from error


def _described(error: Exception) -> dict[str, Any]:
    if isinstance(error, KataError):
        return {"code": error.code, "message": error.message, "hint": error.hint, **to_json(error.details)}
    if isinstance(error, OSError):
        message = f"{error.filename or 'The system'}: {error.strerror or error}."
        return {"code": "system-error", "message": message, "hint": ""}
    traceback.print_exception(error)
    hint = "This is a fault in kata. The server's stderr shows where."
    return {"code": "internal", "message": f"Unexpected {type(error).__name__}: {error}", "hint": hint}
