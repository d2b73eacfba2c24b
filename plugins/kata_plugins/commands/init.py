"""`kata init`."""

import click

from kata import Invocation, Project, warn


@click.command()
@click.option("--methodology", help="The prompts and rules to install. Default: the config's, or else shape-up.")
@click.option("--test-command", help="The command that runs the tests. Default: detected.")
@click.option("--adapter", hidden=True, expose_value=False)  # The TypeScript kata's flag. It has no effect.
@click.pass_obj
def init(kata: Invocation, methodology: str | None, test_command: str | None) -> None:
    """Set up kata in this folder. Repeating it adds what is new and resets nothing."""
    from kata_plugins.records.api import set_earlier_project_aside

    set_earlier_project_aside(kata.cwd)
    project, result = Project.init(kata.cwd, methodology=methodology, test_command=test_command)
    if (found := Project(kata.cwd).kata_dir).resolve() != project.kata_dir.resolve():
        warn(f"Other commands here will use {found}, as KATA_DIR is set or this is a linked git worktree.")
    lines = [
        f"Set up {result.kata_dir}." if result.created else f"Kept every file of {result.kata_dir}.",
        *result.notes,
        *(["Commit .kata/ to share this set-up. `kata sync` shares your runs."] if result.created else []),
        'Next: kata begin "WHAT TO DO"',
    ]
    kata.reply(result, "\n".join(lines))
