"""At `kata init`, settle what `{{testCommand}}` and `{{checks}}` stand for in gates, and the setup that they need."""

from collections.abc import Iterator

from kata import InitOptions, Project, hookimpl
from kata_plugins.execution.api import execution_of

from .detection import detect, setup_for
from .linters import find_linters
from .repository import Repository


@hookimpl
def kata_init(project: Project, options: InitOptions) -> Iterator[str]:
    repository = Repository(project.work_dir)
    yield from _set_test_command(project, options, repository)
    yield from _set_checks(project, repository)


def _set_test_command(project: Project, options: InitOptions, repository: Repository) -> Iterator[str]:
    stored = project.config.project.test_command
    command = options.test_command or stored
    if command:
        setup = setup_for(command, repository)
    else:
        suite = detect(repository)
        if suite is None:
            yield "No test command was found, so you approve each run. Set one: kata init --test-command 'CMD'"
            return
        command, setup = suite.command, suite.setup

    project.configure({"project": {"testCommand": command}})
    yield f"Each run must pass: {command}"

    if setup is None or execution_of(project.config).setup:
        return
    if command == stored:
        yield f"To run the tests in a new worktree, set execution.setup in .kata/config.json to: {setup}"
    else:
        project.configure({"execution": {"setup": setup}})
        yield f"Each new worktree first runs (execution.setup): {setup}"


def _set_checks(project: Project, repository: Repository) -> Iterator[str]:
    if project.config.project.checks:
        return
    setup = execution_of(project.config).setup or ""
    checks = {}
    for linter in find_linters(repository):
        obstacle = linter.obstacle
        if obstacle is None and linter.setup and linter.setup not in setup:
            obstacle = "execution.setup may not install it in a new worktree"
        if obstacle:
            yield f"Found {linter.name}, but {obstacle}. To use it, add to project.checks: {linter.command}"
        else:
            checks[linter.name] = linter.command
            yield f"Each run must pass the check {linter.name} (project.checks): {linter.command}"
    if checks:
        project.configure({"project": {"checks": checks}})
