"""What a tool is given, and what it gives back."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from kata_agent.toolkit.truncation import Spills
from kata_plugins.sandbox.api import Sandbox

P = TypeVar("P", bound=BaseModel)


class ToolError(Exception):
    """A failure that the model is told of in these words."""


class Refusal(ToolError):
    def __init__(self, by: Literal["rule", "user", "user-with-advice"], message: str) -> None:
        super().__init__(message)
        self.by = by


@dataclass(frozen=True)
class Action:
    """Something that a tool is about to do. Give a `path` or a `command`, or else a plain `subject`."""

    #: The tool's name.
    permission: str
    #: Absolute, with every link followed.
    path: Path | None = None
    writes: bool = False
    command: str | None = None
    subject: str = "*"
    #: What a person should see before agreeing, such as a diff.
    preview: str = ""


@dataclass
class Workplace:
    """One session's surroundings."""

    cwd: Path
    #: The whole environment of a command, with no provider key in it.
    env: Mapping[str, str]
    #: The SHA-256 of each file as this session last read or wrote it.
    seen: dict[Path, str] = field(default_factory=dict)
    spills: Spills = field(default_factory=Spills)
    #: The limits on every program that a tool starts.
    sandbox: Sandbox | None = None

    def resolve(self, given: str) -> Path:
        return (self.cwd / Path(given).expanduser()).resolve()


@dataclass(frozen=True)
class ToolContext:
    workplace: Workplace
    cancel: asyncio.Event
    #: Returns when the action is allowed, and raises `Refusal` when it is not.
    approve: Callable[[Action], Awaitable[None]]
    #: Whether a rule denies an action. A search uses it to leave out files that may not be read.
    is_denied: Callable[[Action], bool]
    progress: Callable[[str], None]


@dataclass(frozen=True)
class Output:
    text: str
    #: For the interface. `read` and `changed` hold the path of a file that the call read or changed.
    metadata: dict[str, Any] = field(default_factory=dict)
    is_error: bool = False
    #: True when the tool has kept to the size limits itself.
    is_cut: bool = False


@dataclass(frozen=True)
class Tool(Generic[P]):
    name: str
    description: str
    parameters: type[P]
    run: Callable[[P, ToolContext], Awaitable[Output]]
    #: Which part of a long output matters.
    keep: Literal["start", "end"] = "start"
    #: The JSON Schema that the model is shown, when it is not the one of `parameters`.
    schema: dict[str, Any] | None = None
