"""Choose who does the work, from the flags and the config."""

import shlex

from kata import InvalidInput, NotFound, Project, warn
from kata_plugins.drive.options import Worker
from kata_plugins.execution.api import execution_of
from kata_plugins.executors.api import Executor, WorkReport, find_executors


def choose_workers(
    project: Project, executor: str | None, command: str | None, model: str | None
) -> tuple[Worker, dict[str, Worker]]:
    """Return the default worker, and those of stages that have their own. A worker in the flags does every stage."""
    config = project.config
    execution = execution_of(config)
    stages = execution.stages
    if executor or command:
        if stages:
            warn("A worker from this or an earlier drive's flags does every stage, so `execution.stages` is not used.")
        return _worker(project, executor, command, model), {}
    own = {name: _worker(project, one.executor, one.command, one.model, model) for name, one in stages.items()}
    if own and not (execution.executor or execution.command) and own.keys() >= set(config.stage_names):
        return next(iter(own.values())), own
    return _worker(project, None, None, model), own


def placeholder_worker(*flags: str | None) -> Worker:
    """Return a worker that can't run. The coordinator of a fleet uses it, since each machine chooses its own."""
    if any(flags):
        hint = "Give --executor, --exec and --model to `kata fleet worker`."
        raise InvalidInput("Each worker of a fleet chooses its own program.", hint)
    report = WorkReport(problem="Only a fleet's worker has a program to run.", fatal=True)
    return Worker(Executor(name="fleet", run=lambda _: report, supports_sandbox=True), [], None)


def _worker(
    project: Project, executor: str | None, command: str | None, model: str | None, usual_model: str | None = None
) -> Worker:
    config = execution_of(project.config)
    name = executor or ("command" if command else config.executor or ("command" if config.command else None))
    known = find_executors(project)
    if name is None or name not in known:
        problem = f"Unknown executor '{name}'." if name else "No worker was chosen."
        raise NotFound(problem, f"Give --exec 'CMD ARGS', or --executor with one of: {', '.join(known)}.")
    # The config's command and model belong to the config's executor.
    is_configured = name == (config.executor or "command")
    arguments = _words(command or (config.command if is_configured else None) or "")
    if name in ("command", "acp") and not arguments:
        raise InvalidInput(f"`--executor {name}` needs a program to run.", "Give --exec 'CMD ARGS'.")
    inherited = (usual_model or config.model) if is_configured or config.executor is None else None
    return Worker(known[name], arguments, model or inherited)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InvalidInput(f"Cannot split the command {command!r}: {str(error).lower()}.") from None
