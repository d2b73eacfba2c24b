"""The options of every command that drives. `kata begin` imports them even when it drives nothing."""

import click

from kata_plugins.commands.api import together

address_option = click.option("--address", metavar="HOST:PORT", help="The Temporal server. Default: TEMPORAL_ADDRESS.")
remote_option = click.option(
    "--remote", metavar="NAME", default="origin", help="The fleet's git remote. Default: origin."
)


#: These options belong to the machine where the work is done.
program_options = together(
    click.option("--executor", metavar="NAME", help="The agent program to use, such as codex. Default: the config's."),
    click.option(
        "--exec",
        "command",
        metavar="'CMD ARGS'",
        help="A program that reads the prompt on stdin, and writes any files that it asks for to $KATA_OUTPUT_DIR. "
        "Or more arguments for --executor.",
    ),
    click.option("--model", help="The model, for an agent program that takes one."),
    click.option(
        "--max-wait",
        type=click.FloatRange(min=0, max=10**9),
        help="Seconds to wait at a rate limit or usage cap. Default: six hours, or no limit with --watch.",
    ),
    click.option("--sandbox", is_flag=True, help="Run the worker, and from now on the run's checks, in a sandbox."),
)


attempt_options = together(
    program_options,
    click.option("--attempts", type=click.IntRange(min=1), help="Tries before the work is given up. Default: 3."),
    click.option("--timeout", type=click.FloatRange(min=0, min_open=True), help="Seconds for each try. Default: 3600."),
)


worker_options = together(
    attempt_options,
    click.option(
        "--rounds",
        type=click.IntRange(min=1),
        help="Times the work is done or redone before you are asked. Default: 3.",
    ),
)
in_place_option = click.option(
    "--in-place", is_flag=True, help="Work in this checkout, and commit nothing. Default: in a git worktree."
)
watch_option = click.option(
    "--watch", is_flag=True, help="Keep running, and go on after an answer, a review or a usage cap."
)
fleet_options = together(
    click.option("--fleet", is_flag=True, help="Have the workers of `kata fleet worker` do it."),
    address_option,
    remote_option,
)
