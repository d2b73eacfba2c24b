"""What other plugins use to offer a worker, or to find the workers on offer."""

from dataclasses import replace

from kata import Project, instance_of, isolated, record_of
from kata_plugins.executors.granted import may_run
from kata_plugins.executors.hookspecs import kata_executors
from kata_plugins.executors.memory import Choice, knows_a_worker, recall, remember, usual_choice
from kata_plugins.executors.resets import seconds_to_reset
from kata_plugins.executors.work import Assignment, Executor, Grants, Resume, WorkReport

__all__ = [
    "Assignment",
    "Choice",
    "Executor",
    "Grants",
    "Resume",
    "WorkReport",
    "find_executors",
    "knows_a_worker",
    "may_run",
    "recall",
    "remember",
    "seconds_to_reset",
    "usual_choice",
]


def find_executors(project: Project) -> dict[str, Executor]:
    """Return the project's executors by name. Of two with one name, the more local plugin's is used."""
    found: dict[str, Executor] = {}
    for plugin, executor in project.plugins.call(kata_executors, instance_of(Executor)):
        found.setdefault(executor.name, _guarded(plugin, executor))
    return dict(sorted(found.items()))


def _guarded(plugin: str, executor: Executor) -> Executor:
    """Turn whatever the executor raises or wrongly returns into a failed attempt that names its plugin."""

    def run(assignment: Assignment) -> WorkReport:
        problems: list[str] = []
        with isolated(lambda *failure: problems.extend(failure)):
            return record_of(WorkReport)(executor.run(assignment))
        return WorkReport(problem=f"Plugin '{plugin}': {' '.join(problems)}".strip(), fatal=True)

    return replace(executor, run=run)
