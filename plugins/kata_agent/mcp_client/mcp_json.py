"""Read `.mcp.json`, where other agents keep a project's MCP servers."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kata import DamagedFile, InvalidInput, KataError, is_trusted, parse_json, warn
from kata_agent.config.files import read_config
from kata_agent.mcp_client.settings import parse

_VARIABLE = re.compile(r"\$\{(?P<name>[^}:]*(?::(?!-)[^}]*)?)(?::-(?P<default>[^}]*))?\}")
_REMOTE_TYPES = ("http", "streamable-http", "sse")


def listed_servers(content: bytes, path: Path) -> dict[str, Any]:
    """The entries by name, as they are written."""
    data = parse_json(content, path)
    servers = data.get("mcpServers") if isinstance(data, dict) else None
    if not isinstance(servers, dict):
        raise DamagedFile(f"{path} has no `mcpServers` object.")
    return servers


def with_shared_servers(configured: dict[str, Any], path: Path, env: Mapping[str, str]) -> dict[str, Any]:
    """The config's `mcp` object, with the file's servers added. It serves other programs too, so a fault only warns."""
    servers = dict(configured)
    for name, entry in _trusted_servers(path).items():
        if name in configured:
            warn(f"{path}: skipped the server {name}, as agent.json has one of that name.")
            continue
        try:
            settings = _as_settings(entry, env, f"{path}: server {name}")
            parse(name, settings)
        except KataError as error:
            warn(f"{path}: skipped the server {name}. {error}")
        else:
            servers[name] = settings
    return servers


def _trusted_servers(path: Path) -> dict[str, Any]:
    try:
        content = read_config(path)
        if content is None:
            return {}
        servers = listed_servers(content, path)
    except DamagedFile as error:
        warn(f"{error.message} Its MCP servers were not started.")
        return {}
    if servers and not is_trusted(path, content):
        warn(f"{path} is not trusted. Ignored: {', '.join(servers)}. Read it, then run `kata code --trust`.")
        return {}
    return servers


def _as_settings(entry: object, env: Mapping[str, str], source: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InvalidInput("It must be an object.")
    unread = dict(entry)

    def take(key: str, default: object = None) -> Any:
        value = unread.pop(key, None)
        return default if value is None else _expand(value, env)

    if take("disabled") is True or take("enabled") is False:
        # Nothing of it is used, so its variables need not be set.
        return {"type": "local", "command": ["disabled"], "enabled": False}
    kind = take("type", "http" if "url" in entry else "stdio")
    if kind == "stdio":
        command, args = take("command"), take("args", [])
        if not isinstance(command, str) or not isinstance(args, list):
            raise InvalidInput("Its `command` must be text, and its `args` a list.")
        settings = {"type": "local", "command": [command, *args], "environment": take("env", {})}
    elif kind in _REMOTE_TYPES:
        settings = {"type": "remote", "url": take("url"), "headers": take("headers", {})}
    else:
        raise InvalidInput(f"Its `type` must be one of: stdio, {', '.join(_REMOTE_TYPES)}.")
    if unread:
        warn(f"{source}: ignored {', '.join(unread)}.")
    return settings


def _expand(value: object, env: Mapping[str, str]) -> object:
    """Fill in each `${NAME}` and `${NAME:-default}`."""

    def fill(variable: re.Match[str]) -> str:
        name, default = variable["name"], variable["default"]
        if default is not None:
            return env.get(name) or default
        if name not in env:
            raise InvalidInput(f"The variable {name} is not set, or holds a provider's key.")
        return env[name]

    if isinstance(value, list):
        return [_expand(item, env) for item in value]
    if isinstance(value, dict):
        return {key: _expand(item, env) for key, item in value.items()}
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value
