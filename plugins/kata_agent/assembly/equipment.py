"""What an agent is equipped with. Its children share all of it."""

import math
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kata import inherited
from kata_agent.assembly.home import Home
from kata_agent.config import AgentConfig
from kata_agent.mcp_client import Servers
from kata_agent.mcp_client.mcp_json import with_shared_servers
from kata_agent.permissions import Answer, Guard, Rule, default_rules, parse_rule
from kata_agent.provider.calls import Model
from kata_agent.provider.keys import without_keys
from kata_agent.skills import Skills
from kata_agent.subagents.types import child_types
from kata_agent.toolkit.tool import Action, Tool
from kata_agent.tools import builtin
from kata_plugins.sandbox.api import Sandbox

Asker = Callable[[Action], Awaitable[Answer]]
#: Chat Completions refuses a request with more, and a server that speaks Responses may pass it on to that.
_MOST_TOOLS = 128


@dataclass(frozen=True)
class Extras:
    """What whoever starts an agent adds to its config."""

    #: Rules that the config may override, and rules that override the config.
    granted: Sequence[Rule] = ()
    imposed: Sequence[Rule] = ()
    may_write: Callable[[Path], bool] = lambda _: True
    #: Whether a command is allowed, unless a rule says otherwise.
    may_run: Callable[[str], bool] = lambda _: False
    #: A model's server that asks for a wait of more seconds than this ends the work, for the caller to wait.
    longest_wait: float = math.inf
    #: With nobody to ask, whatever needs approval is refused.
    asker: Asker | None = None
    tools: Sequence[Tool[Any]] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    #: Called before each request to the model. It may raise `Halt`.
    before_request: Callable[[], None] = lambda: None
    #: The limits on its commands, its file tools and its local MCP servers.
    sandbox: Sandbox | None = None


class Equipment:
    def __init__(self, home: Home, config: AgentConfig, extras: Extras) -> None:
        self.home = home
        self.extras = extras
        self.env = without_keys({**inherited(), **extras.env})
        servers = with_shared_servers(config.mcp, home.mcp_file, self.env)
        self.servers = Servers(servers, home.cwd, self.env, extras.sandbox, lambda: self.extras.asker is not None)
        self._own_tools = [*builtin(), *extras.tools]
        self.configure(config)

    def configure(self, config: AgentConfig) -> None:
        """Take up a config and look for skills. MCP servers stay as they were started."""
        home, extras = self.home, self.extras
        # The config may name new keys. Sessions hold this very dict, so it is changed in place.
        for name in self.env.keys() - without_keys(self.env).keys():
            del self.env[name]
        self.skills = Skills.discover(home.root, home.kata_dir, config.skills)
        self.types = child_types(config.agent)
        rules = list(default_rules(home.root))
        for folder in self.skills.folders:
            rules.extend(default_rules(folder))
        # Starting a child is harmless in itself: all that it does is judged as the parent's own act.
        rules.append(parse_rule("task", "allow"))
        self._rules = [*rules, *extras.granted, *config.rules(), *extras.imposed]
        self.config = config

    def new_guard(self) -> Guard:
        return Guard(
            self._rules,
            self.home.root,
            asker=self.extras.asker,
            may_write=self.extras.may_write,
            may_run=self.extras.may_run,
            sandbox=self.extras.sandbox,
        )

    def tools(self, model: Model) -> list[Tool[Any]]:
        """As they are now: a server may have changed its list. A server's tool never displaces one of ours."""
        taken = {"task", *(tool.name for tool in self._own_tools)}
        room = sys.maxsize if model.api == "anthropic" else _MOST_TOOLS - len(taken)
        return [*self._own_tools, *self.servers.tools(taken, self.new_guard().hides, room)]
