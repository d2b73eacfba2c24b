"""Registers the agent with kata. Nothing else of it is imported until it is used."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from kata import InvalidInput, Invocation, hookimpl
from kata_plugins.commands.api import require_extra
from kata_plugins.executors.api import Executor

if TYPE_CHECKING:
    from kata_plugins.executors.api import Assignment, WorkReport


@hookimpl
def kata_executors() -> Iterator[Executor]:
    yield Executor(name="builtin", run=_carry_out, description="Kata's own coding agent.", supports_sandbox=True)


def _carry_out(assignment: "Assignment") -> "WorkReport":
    _require_extra()
    from kata_agent.headless.executor import carry_out

    return carry_out(assignment)


@click.command()
@click.argument("words", metavar="[PROMPT]", required=False)
@click.argument("dash", metavar="[-]", required=False)
@click.option("-p", "--print", "print_mode", is_flag=True, help="Answer PROMPT and standard input, and exit.")
@click.option("--model", help="PROVIDER/NAME, such as anthropic/NAME or openai/NAME.")
@click.option("--effort", type=click.Choice(["none", "low", "medium", "high", "max"]), help="How hard to think.")
@click.option("--events", is_flag=True, help="Print a JSON line for each event.")
@click.option("-c", "--continue", "latest", is_flag=True, help="Go on with the latest session.")
@click.option("--resume", metavar="ID", help="Go on with this session.")
@click.option("--run", help="Open on this run's current step.")
@click.option("--allow", multiple=True, metavar="TOOL[:PATTERN]", help="Allow an action. May be repeated.")
@click.option("--deny", multiple=True, metavar="TOOL[:PATTERN]", help="Deny an action. It wins over --allow.")
@click.option("--trust", is_flag=True, help="Trust .kata/agent.json and .mcp.json as they are, and exit.")
@click.pass_obj
def code(
    kata: Invocation,
    /,
    words: str | None,
    dash: str | None,
    print_mode: bool,
    trust: bool,
    events: bool,
    **options: Any,
) -> None:
    """Have kata's own coding agent work in this folder: in a chat, or with -p on one prompt.

    Piped input joins PROMPT. With - after PROMPT, kata waits for it however late it starts.
    """
    _require_extra()
    if trust:
        from kata_agent.assembly.trusting import trust_project

        return trust_project(kata)
    if events and kata.json:
        raise click.UsageError("--json gives one document and --events many; choose one.")
    if options["latest"] and options["resume"]:
        raise click.UsageError("Give --continue or --resume, not both.")
    if dash not in (None, "-"):
        raise click.UsageError("Put the prompt in quotes. Only - may follow it.")
    from kata_agent.assembly.launch import Launch, Options

    if print_mode or not sys.stdin.isatty():
        from kata_agent.headless.print_mode import answer

        prompt, piped = _input(kata, words, waits=bool(dash), is_optional=bool(options["run"]))
        return answer(kata, Launch(kata.cwd, Options(**options)), prompt, piped, as_events=events)
    if "-" in (words, dash) or events or kata.json:
        raise click.UsageError("-, --json and --events go with -p. Without them, `kata code` opens a chat.")
    from kata_agent.terminal import chat

    return chat(Launch(kata.cwd, Options(**options)), (words or "").strip())


def _input(kata: Invocation, words: str | None, *, waits: bool, is_optional: bool) -> tuple[str, str]:
    """The prompt, and what was piped in beside it."""
    from kata_agent.headless.piped import read_if_any

    is_piped = not sys.stdin.isatty()
    is_prompt = words == "-" or (words is None and is_piped and not is_optional)
    if is_prompt or waits:
        data = sys.stdin.buffer.read()
    elif is_piped:
        data = read_if_any(kata.note)
    else:
        data = b""
    text = data.decode("utf-8-sig", "replace")
    prompt, piped = (text, "") if is_prompt else (words or "", text)
    if not (prompt + piped).strip() and not is_optional:
        raise InvalidInput("The prompt is empty.", 'Give one: kata code -p "PROMPT". The chat needs a terminal.')
    return prompt, piped


def _require_extra() -> None:
    require_extra("agent", "mcp", "prompt_toolkit")
