"""At `kata init`, settle the command that `{{testCommand}}` stands for in gates, and the setup that it needs."""

from collections.abc import Iterator

from kata import InitOptions, Project, hookimpl
from kata_plugins.execution.api import execution_of

from .detection import detect, setup_for
from .repository import Repository


@hookimpl
def kata_init(project: Project, options: InitOptions) -> Iterator[str]:
    repository = Repository(project.work_dir)
    stored = project.config.project.test_command
    command = options.test_command or stored
    if command:
        setup = setup_for(command, repository)
    else:
        suite = detect(repository)
        if suite is None:
            yield "No test command was found, so build steps will ask a human. Set one: kata init --test-command 'CMD'"
            return
        command, setup = suite.command, suite.setup

    project.configure({"project": {"testCommand": command}})
    yield f"Build steps must pass: {command}"

    if setup is None or execution_of(project.config).setup:
        return
    if command == stored:
        yield f"To run the tests in a new worktree, set execution.setup in .kata/config.json to: {setup}"
    else:
        project.configure({"execution": {"setup": setup}})
        yield f"Each new worktree first runs (execution.setup): {setup}"
