"""Declare the hook `kata_executors`, and offer the built-in executors."""

from collections.abc import Callable, Iterator

from pluggy import PluginManager

from kata import hookimpl
from kata_plugins.executors import hookspecs
from kata_plugins.executors.api import Assignment, Executor, WorkReport


@hookimpl
def kata_executors() -> Iterator[Executor]:
    # Imported here, since commands that drive nothing may load this plugin too.
    from kata_plugins.executors import claude, codex, command, gemini, opencode, pi

    def built_in(name: str, attempt: Callable[[Assignment], WorkReport], description: str) -> Executor:
        def run(assignment: Assignment) -> WorkReport:
            try:
                return attempt(assignment)
            except command.CannotStart as error:
                return WorkReport(problem=str(error), fatal=True)

        program = None if name in ("command", "acp") else name
        return Executor(name, run, description, supports_sandbox=True, program=program)

    yield built_in("command", command.run_command, "Any program, given by --exec.")
    yield built_in("acp", _run_acp, "Any Agent Client Protocol agent, given by --exec.")
    yield built_in("claude", claude.run, "Claude Code, as `claude -p`.")
    yield built_in("codex", codex.run, "Codex, as `codex exec`.")
    yield built_in("gemini", gemini.run, "Gemini CLI, with streamed JSON.")
    yield built_in("opencode", opencode.run, "OpenCode, as `opencode run`.")
    yield built_in("pi", pi.run, "The pi coding agent, in JSON mode.")


def _run_acp(assignment: Assignment) -> WorkReport:
    from kata_plugins.executors import acp  # The protocol's package is slow to load.

    return acp.run(assignment)


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
