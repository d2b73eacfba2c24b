"""The command `kata check`, which proves the change in a working tree."""

from pathlib import Path

import click

from kata import Blocked, Invocation, KataError, Project
from kata_plugins.git.api import Git

_PASSING = ("proven", "no-code")
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")


@click.command()
@click.option("--base", metavar="REF", help="The old code. Default: where this branch left the default branch.")
@click.option("--test-command", metavar="CMD", help="Default: the config's, or else the one that kata detects.")
@click.option("--hunks", is_flag=True, help="Undo each changed hunk in turn, and list those that no test notices.")
@click.option("--format", "layout", type=click.Choice(["text", "markdown"]), default="text", help="Default: text.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1_000_000, min_open=True),
    metavar="SECONDS",
    help="The limit on each run of the tests. Default: gates.commandTimeout, which is 600.",
)
@click.pass_obj
def check(
    kata: Invocation, base: str | None, test_command: str | None, hunks: bool, layout: str, timeout: float | None
) -> None:
    """Say, test by test, what the working tree's change is shown to do. Exits 3 unless it is proven or no code changed.

    It needs only git, and never changes the tree.
    """
    from kata_plugins.proof.prover import Prover
    from kata_plugins.proof.rendering import proof_markdown, proof_text
    from kata_plugins.proof.runners.suite import all_runners

    project = Project.around(kata.cwd)
    config, folder = project.config, project.work_dir
    git = Git(folder)
    top = Path(git.run("rev-parse", "--show-toplevel"))
    command = test_command or config.project.test_command
    if not command:
        folder, command = _detected(folder, top)
    prover = Prover(
        folder,
        command,
        timeout=timeout or config.gates.command_timeout,
        test_files=config.gates.test_files,
        runners=all_runners(project),
    )
    commit = _base(git, base)
    if not kata.json:
        kata.note(f"Comparing with {commit:.12}, by `{command:.200}`.")
    proof = prover.prove(commit, hunks=hunks)
    kata.reply(proof, proof_markdown(proof) if layout == "markdown" else proof_text(proof))
    if proof.proof not in _PASSING:
        raise click.exceptions.Exit(Blocked.exit_code)


def _detected(folder: Path, top: Path) -> tuple[Path, str]:
    """Return the nearest folder, from this one up to the repository's top, that has a suite, and its command."""
    from kata_plugins.checks.api import detected_test_command

    for candidate in (folder, *folder.parents):
        command = detected_test_command(candidate) if candidate.is_relative_to(top) else None
        if command:
            return candidate, command
    raise KataError("No test command was found.", "Give one: kata check --test-command 'CMD'", code="no-test-command")


def _base(git: Git, named: str | None) -> str:
    """Return where HEAD left the named commit or the default branch. What that has gained since is not the change."""
    if not git.succeeds("rev-parse", "--verify", "HEAD"):
        raise KataError("The repository has no commit to compare with.", "Commit the old code first.", code="no-base")
    if named is not None:
        return git.ask("merge-base", "--end-of-options", named, "HEAD") or named
    # On the default branch itself, the change is what has not been pushed, or else what has not been committed.
    on_default = ("@{upstream}", "HEAD") if _is_on_default_branch(git) else ()
    for name in (*on_default, *_DEFAULT_BRANCHES):
        fork = git.ask("merge-base", name, "HEAD")
        if fork:
            return fork
    hint = "Name the old code: kata check --base REF. In a shallow clone, fetch its history first."
    raise KataError("Kata can't tell where this branch left the default branch.", hint, code="no-base")


def _is_on_default_branch(git: Git) -> bool:
    """Return whether HEAD is on main or master, or on the repository's only branch."""
    branch = git.branch()
    names = git.run("for-each-ref", "--count=2", "--format=%(refname)", "refs/heads", "refs/remotes").split()
    return branch in ("main", "master") or names == [f"refs/heads/{branch}"]
