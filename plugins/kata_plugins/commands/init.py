"""`kata init`."""

import click

from kata import Invocation, Project, warn


@click.command()
@click.option("--methodology", help="The methodology to install. Default: the config's `methodology`.")
@click.option("--test-command", help="The command that build steps must pass. Default: detected.")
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
        f"{'Set up' if result.created else 'Kept every file of'} {result.kata_dir}: {result.config.methodology}, with "
        f"{result.stages_loaded} steps, {result.flavors_loaded} flavors and {result.templates_loaded} katas.",
        *result.notes,
        *(["Commit .kata/ to share the method. `kata sync` shares the records."] if result.created else []),
        'Next: kata begin "WHAT TO DO"',
    ]
    kata.reply(result, "\n".join(lines))
