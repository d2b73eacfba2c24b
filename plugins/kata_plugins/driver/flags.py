"""The options of every command that drives. `kata begin` imports them even when it drives nothing."""

from collections.abc import Callable

import click


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--executor", help="Who does the work. Default: `execution.executor` in the config."),
        click.option(
            "--exec", "command", metavar="'CMD ARGS'", help="A program to run, or more arguments for --executor."
        ),
        click.option("--model", help="The model, for an executor that takes one."),
        click.option("--attempts", type=click.IntRange(min=1), help="Tries at each step. Default: 3."),
        click.option(
            "--rounds", type=click.IntRange(min=1), help="Rounds in all before a person is asked. Default: 3."
        ),
        click.option(
            "--timeout", type=click.FloatRange(min=0, min_open=True), help="Seconds for each try. Default: 3600."
        ),
        click.option(
            "--max-wait",
            type=click.FloatRange(min=0, max=10**9),
            help="Seconds to wait at a rate limit or usage cap. Default: six hours.",
        ),
        click.option("--sandbox", is_flag=True, help="Confine the worker, and from now on the run's commands."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
