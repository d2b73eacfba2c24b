"""The public surface, one fact to a line. Nothing here may depend on the machine or on Python's version."""

import dataclasses
import dis
import inspect
import re
from importlib import import_module
from importlib.metadata import distribution
from typing import Literal, get_args, get_origin

import click
import pytest
from pydantic import BaseModel
from release.story import use_other_commands, write_project

import kata
from kata import hookspecs, testing
from kata.cli.root import ALIASES, root
from kata_agent.config.schema import Settings
from kata_agent.loop.events import Event
from kata_agent.mcp_client.settings import Local, Remote
from kata_agent.skills.search import _configured_paths
from kata_agent.subagents.types import AgentType
from kata_plugins.mcp_server.tools import TOOLS, input_schema
from support.cli import Kata

#: Objects whose keys are data, such as names of stages or of plugins.
_MAPS = re.compile(
    r"(\.by[A-Z]\w*|\.decisionsByStage|\.default|\.extras|\.context|\.stageStatuses|\.overrides|\.flavorHints"
    r"|\.failedFirst|\.change\.\w+|\.draft|\.files|\.sandboxPaths)$"
)
_GLOBAL_FLAGS = {flag for option in root.params for flag in option.opts}


def collect(folder):
    """Every line. `folder` is an empty one, for the scripted project."""
    parts = (_exports(), _groups(folder), _fixtures(), _hooks(), _commands(), _config(), _tools(), _events())
    return _replies(folder).union(*parts)


def through_fields():
    """The lines that reach an exported record through a field. One was pinned so while it had no name of its own."""
    classes = {name: value for name in kata.__all__ if inspect.isclass(value := getattr(kata, name))}
    return {line for name, cls in classes.items() for line in _members(f"python kata.{name}", cls, exported=())}


def _is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] == "kata"


def _callable(name, function):
    yield name
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    for place, parameter in enumerate(parameters, 1):
        if parameter.name.startswith("_"):
            continue
        yield f"{name}({parameter.name})"
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"{name}({parameter.name}) at {place}"


def _members(name, cls, exported=kata.__all__):
    """Only what kata's own classes declare: what Python and pydantic add varies with their versions."""
    yield name
    for base in filter(_is_ours, cls.__mro__):
        fields = [*inspect.get_annotations(base), *vars(base)]
        if inspect.isfunction(init := vars(base).get("__init__")) and _is_ours(init):
            fields += [op.argval for op in dis.get_instructions(init) if op.opname == "STORE_ATTR"]
        for member in fields:
            if member.startswith(("_", "model_")):
                continue
            yield from _held(f"{name}.{member}", inspect.get_annotations(base).get(member), exported)
            value = inspect.getattr_static(cls, member, None)
            value = getattr(value, "__func__", value)
            yield from _callable(f"{name}.{member}", value) if inspect.isfunction(value) else [f"{name}.{member}"]


def _held(name, annotation, exported):
    """The members of records that are reached through a field, and have no exported name of their own."""
    for inner in get_args(annotation):
        yield from _held(name, inner, exported)
    if _is_ours(annotation) and inspect.isclass(annotation) and annotation.__name__ not in exported:
        yield from _members(name, annotation, exported)


def _exports():
    for name in kata.__all__:
        value, line = getattr(kata, name), f"python kata.{name}"
        yield line
        if inspect.isclass(value):
            yield from _members(line, value)
            if inspect.isfunction(value.__init__) and (_is_ours(value.__init__) or dataclasses.is_dataclass(value)):
                yield from _callable(line, value.__init__)
        elif inspect.isfunction(inspect.unwrap(value)):
            yield from _callable(line, value)
        elif get_origin(value) is Literal:
            yield from (f"{line} = {choice}" for choice in get_args(value))


def _groups(folder):
    project = kata.Project.around(folder)
    for name, member in vars(kata.Project).items():
        if isinstance(member, property) and name != "config" and _is_ours(group := type(getattr(project, name))):
            yield from _members(f"python kata.Project.{name}", group)


def _fixtures():
    for name in testing.__all__:
        yield f"fixture {name}"
    # A fixture's public parameters are those of the function that it returns.
    yield from _callable("fixture make_summary", inspect.unwrap(testing.make_summary)())
    yield from _callable("fixture run_plugin", inspect.unwrap(testing.run_plugin)(None))
    with pytest.MonkeyPatch.context() as patch:
        yield from _callable("fixture make_project", inspect.unwrap(testing.make_project)(None, patch))


def _hooks():
    for name, hook in vars(hookspecs).items():
        if name.startswith("kata_"):
            yield f"hook {name}"
            yield from (f"hook {name}({argument})" for argument in inspect.signature(hook).parameters)


def _built_in(group):
    """Kata's own entry points, whatever else is installed."""
    return distribution("kata-engine").entry_points.select(group=group)


def _commands():
    yield from (f"alias kata {alias} = {name}" for alias, name in ALIASES.items())
    for name, command in commands().items():
        yield f"command {name}"
        arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
        yield from (f"command {name} argument {place}" for place in range(1, len(arguments) + 1))
        for option in command.params:
            flags = [*option.opts, *option.secondary_opts] if isinstance(option, click.Option) else []
            # Every command is given the root's flags, so they are listed once.
            for flag in flags if command is root else set(flags) - _GLOBAL_FLAGS:
                yield f"command {name} {flag}"
                yield from (f"command {name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))


def commands(name="kata", command=root):
    found = {name: command}
    if isinstance(command, click.Group):
        context = click.Context(command)
        offered = command.offered() if hasattr(command, "offered") else {}
        for inner in command.list_commands(context):
            if inner not in offered or any(offer.built_in for offer in offered[inner]):
                found |= commands(f"{name} {inner}", command.get_command(context, inner))
    return found


def _keys(prefix, annotation):
    if inspect.isclass(annotation) and not get_origin(annotation) and issubclass(annotation, BaseModel):
        yield from (prefix + key for key in getattr(annotation, "__foreign_keys__", ()))
        for name, field in annotation.model_fields.items():
            key = prefix + (field.alias or name)
            yield key
            yield from _keys(f"{key}.", field.annotation)
    elif get_origin(annotation) is dict:
        yield from _keys(f"{prefix}*.", get_args(annotation)[1])
    else:
        for inner in get_args(annotation):
            yield from _keys(prefix, inner)


def _config():
    yield from _keys("config.json ", kata.Config)
    for entry in _built_in("kata.plugins"):
        yield f"plugin {entry.name}"
        if model := getattr(import_module(entry.module), "kata_settings_model", None):
            yield from _keys(f"config.json plugins.settings.{entry.name}.", model())
    yield from _keys("agent.json ", Settings)
    # `Settings` leaves these three sections to the packages that use them.
    yield from _keys("agent.json mcp.*.", Local | Remote)
    yield from (key for key in _keys("agent.json agent.*.", AgentType) if not key.endswith(".name"))
    if _configured_paths({"paths": ["team"]}):
        yield "agent.json skills.paths"


def _tools():
    for name, tool in TOOLS.items():
        yield f"mcp {name}"
        yield from (f"mcp {name}({argument})" for argument in input_schema(tool).get("properties", {}))


def _events():
    for event in get_args(Event):
        yield from _keys(f"event {event.model_fields['type'].default} .", event)


def _paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            if path == "[]" and value.get("type") == "gates-kept" and key not in kata.Event.model_fields:
                continue  # How a run stores its gates is kata's own business.
            inner = f"{path}.{'*' if _MAPS.search(path) else key}"
            yield inner
            yield from _paths(item, inner)


class _Listener(Kata):
    """The command line, noting the keys of each reply."""

    def __init__(self, folder):
        super().__init__(folder)
        self.lines = set()
        self._commands = commands()

    def __call__(self, *args):
        result = super().__call__(*args)
        words = ["kata", *(str(word) for word in args if word != "--json")]
        name = next(name for size in (3, 2) if (name := " ".join(words[:size])) in self._commands)
        self.lines.update(f"json {name} {path}" for path in _paths(result.data))
        return result


def _replies(folder):
    (folder / "project").mkdir()
    listener = _Listener(folder / "project")
    write_project(listener)
    use_other_commands(listener)
    return listener.lines
