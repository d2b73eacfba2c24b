"""Executors that hand a step to another program."""

from collections.abc import Iterator

from kata import Executor, hookimpl


@hookimpl
def kata_executors() -> Iterator[Executor]:
    # Imported here, since commands that drive nothing may load this plugin too.
    from kata_plugins.executors import claude, codex, command, gemini, opencode, pi

    yield Executor(name="command", run=command.run_command, description="Any program, given by --exec.")
    yield Executor(name="claude", run=claude.run, description="Claude Code, as `claude -p`.")
    yield Executor(name="codex", run=codex.run, description="Codex, as `codex exec`.")
    yield Executor(name="gemini", run=gemini.run, description="Gemini CLI, with streamed JSON.")
    yield Executor(name="opencode", run=opencode.run, description="OpenCode, as `opencode run`.")
    yield Executor(name="pi", run=pi.run, description="The pi coding agent, in JSON mode.")
