"""Declare the hook `kata_executors`, and offer the built-in executors."""

from collections.abc import Iterator
from functools import partial

from pluggy import PluginManager

from kata import hookimpl
from kata_plugins.executors import hookspecs
from kata_plugins.executors.api import Executor


@hookimpl
def kata_executors() -> Iterator[Executor]:
    # Imported here, since commands that drive nothing may load this plugin too.
    from kata_plugins.executors import acp, claude, codex, command, gemini, opencode, pi

    confined = partial(Executor, supports_sandbox=True)
    yield confined(name="command", run=command.run_command, description="Any program, given by --exec.")
    yield confined(name="acp", run=acp.run, description="Any Agent Client Protocol agent, given by --exec.")
    yield confined(name="claude", program="claude", run=claude.run, description="Claude Code, as `claude -p`.")
    yield confined(name="codex", program="codex", run=codex.run, description="Codex, as `codex exec`.")
    yield confined(name="gemini", program="gemini", run=gemini.run, description="Gemini CLI, with streamed JSON.")
    yield confined(name="opencode", program="opencode", run=opencode.run, description="OpenCode, as `opencode run`.")
    yield confined(name="pi", program="pi", run=pi.run, description="The pi coding agent, in JSON mode.")


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
