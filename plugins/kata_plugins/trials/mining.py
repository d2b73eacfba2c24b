"""Find the commits and landed bets whose tests fail before them and pass after them, in two runs each."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from kata import KataError, Project
from kata_plugins.checks.api import why_no_real_failure
from kata_plugins.execution.api import execution_of
from kata_plugins.git.api import Git, is_ancestor
from kata_plugins.trials.cache import ResultCache, digest
from kata_plugins.trials.history import History
from kata_plugins.trials.tasks import Task, store_task, stored_tasks

_TASK = "task"
_PROSE = (".md", ".rst", ".txt", ".adoc")
_NOT_SET_UP = "it could not be set up"
#: After this many setup failures in a row, the project is at fault and not the commits.
_MOST_FAULTS = 5


def find_tasks(project: Project, limit: int, say: Callable[[str], None]) -> dict[str, list[str]]:
    """Store the tasks among the newest `limit` commits and the landed bets. Return the others' ids, by the reason."""
    history, cache = History(project), ResultCache(project)
    known = {task.commit for task in stored_tasks(project)}
    rejected: defaultdict[str, list[str]] = defaultdict(list)
    candidates, faults = list(_candidates(project, history, limit, rejected)), 0
    for number, task in enumerate(candidates, 1):
        if task.commit in known:
            continue
        changed = [
            path for path in history.git.changed_files(task.base, task.commit) or () if path.startswith(history.prefix)
        ]
        tests = list(filter(history.suite.is_test, changed))
        # A commit that changes no test is examined too: the test that it mends may be an earlier commit's.
        if all(path in tests or path.endswith(_PROSE) for path in changed):
            rejected["it changed no code"].append(task.id)
            continue
        key = digest("mined", task.base, task.commit, history.test_command, execution_of(project.config).setup)
        result = cache.get(key)
        if result is None:
            say(f"[{number}/{len(candidates)}] {task.id} {task.title}")
            try:
                result, faults = _examine(history, task), 0
            except KataError as error:
                faults += 1
                if faults == _MOST_FAULTS:
                    error.hint += (
                        f" If it suits only newer commits, stop before these: --limit {max(number - faults, 1)}."
                    )
                    error.hint += " The tasks found so far are kept."
                    raise
                say(f"    {error}")
                rejected[_NOT_SET_UP].append(task.id)
                continue
            # The task is stored before the result is cached, so that a kill can't make it look deleted.
            if result == _TASK:
                store_task(project, task.replace(tests=tests))
            cache.put(key, result)
            say(f"    {'a task' if result == _TASK else result}")
        elif result == _TASK:
            result = "its task was deleted"
        if result != _TASK:
            rejected[result].append(task.id)
    return dict(sorted(rejected.items(), key=lambda entry: -len(entry[1])))


def _examine(history: History, task: Task) -> str:
    with history.copy_at(task.base) as top:
        history.check_out_tests(top, task)
        first = history.run_tests_on_own_code(top)
        if first.exit_code == 0:
            return "its tests pass without it"
        second = history.run_tests(top)
        history.check_out_tests(top, task, with_code=True)
        after = history.run_tests(top)
        if after.exit_code != 0:
            cause = after.exit_code and why_no_real_failure(history.test_command, after.exit_code, after.output_tail)
            return f"its tests can't run ({cause})" if cause else "its tests fail with it"
        is_steady = second.exit_code != 0 and history.run_tests(top).exit_code == 0
    return _TASK if is_steady else "its tests are flaky"


def _candidates(
    project: Project, history: History, limit: int, rejected: defaultdict[str, list[str]]
) -> Iterator[Task]:
    """Yield the landed bets, then the commits outside them. A bet is preferred, since its text says what was wanted.

    A commit that can't be made a task is added to `rejected`.
    """
    of_bets: set[str] = set()
    for row in project.runs.all():
        status = project.runs.status(row.id) if row.status == "completed" and row.branch else None
        landing = status.landing if status else None
        if status and landing and landing.state == "landed" and landing.tip and status.run.base_commit:
            base, tip = _own_base(history.git, status.run.base_commit, landing.tip), landing.tip
            of_bets |= {row.id, *(history.git.ask("rev-list", f"{base}..{tip}") or "").split()}
            origin = {"bet_id": row.bet_id, "run_id": row.id, "cycle_id": row.cycle_id}
            yield Task.build(id=tip[:12], statement=row.bet_prompt, base=base, commit=tip, **origin)
    for entry in history.git.run("log", "-z", "--no-merges", f"-{limit}", "--format=%H %P%n%B").split("\0"):
        commits, _, message = entry.encode(errors="replace").decode().partition("\n")
        if not commits:
            continue
        commit, *parents = commits.split()
        if not (parents and message.strip()):
            rejected["it has no message" if parents else "it has no parent"].append(commit[:12])
        # A squashed bet's message ends with its run's id.
        elif commit not in of_bets and message.split()[-1] not in of_bets:
            yield Task(id=commit[:12], statement=message.strip(), base=parents[0], commit=commit)


def _own_base(git: Git, began_at: str, tip: str) -> str:
    """Return the commit from which `tip` differs by the run's work alone: the last that it merged in, or its first."""
    lines = (git.ask("rev-list", "--first-parent", "--parents", f"{began_at}..{tip}") or "").splitlines()
    commits = [line.split() for line in lines]
    merged_in = [commit[2] for commit in commits if len(commit) > 2]
    # What people pushed to the run's branch descends from its first commit, and is part of its work.
    return next((one for one in merged_in if not is_ancestor(git, commits[-1][0], one)), began_at)
