"""`kata doctor`: check every file and cross-reference, and make the repairs that are safe."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from kata.engine.doctor.cycles import check_cycles
from kata.engine.doctor.findings import Checkup, Finding, Problem, Problems
from kata.engine.doctor.method import check_method
from kata.engine.doctor.runs import check_run
from kata.engine.method.init import GIT_FILES
from kata.engine.workspace import Workspace
from kata.store import disk
from kata.store.state import PROJECT_LOCK, Store
from kata.store.transaction import Transaction

#: A younger temporary file may belong to a command that is still copying.
_ABANDONED_AFTER_SECONDS = 3600


def examine(workspace: Workspace, *, fix: bool) -> Checkup:
    store = workspace.store
    method = Problems()
    check_method(workspace, method)  # Plugins are imported here, so no lock is held.
    findings = [_finding(problem) for problem in method]
    for check in (check_cycles, _check_housekeeping):
        findings += _under_lock(store, PROJECT_LOCK, partial(check, store), fix)
    for run_id in store.files.names(store.runs_dir):
        if (store.runs_dir / run_id).is_dir():
            findings += _under_lock(store, run_id, partial(check_run, store, run_id), fix)
    unique = list({(finding.problem, finding.file): finding for finding in findings}.values())
    return Checkup(ok=all(finding.fixed or finding.severity == "note" for finding in unique), findings=unique)


def _under_lock(store: Store, lock: str, check: Callable[[Problems], None], fix: bool) -> list[Finding]:
    """Under its lock, a command that is half done can only be one that was killed."""
    problems, findings = Problems(), []
    with problems.reading(store.path), store.read_lock(lock) as journal:
        if journal is None:
            check(problems)
        else:
            interrupted = Problem(journal, "A command was interrupted.", "Repeat it.", repair=lambda _: None)
            findings.append(_finding(interrupted, fixed=fix))
    if not fix:
        return findings + [_finding(problem) for problem in problems]

    tried: set[Problem] = set()
    while findings or any(problem.repair for problem in problems):
        # Each repair gets a fresh look, since the last may have changed the same file.
        with store.change(lock) as change:
            check(problems := Problems())
            problem = next((one for one in problems if one.repair and one not in tried), None)
            if problem is None or problem.repair is None:
                break
            tried.add(problem)
            backup = str(store.back_up(problem.file)) if problem.file.is_file() else None
            problem.repair(change)
        findings.append(_finding(problem, fixed=True).replace(backup=backup))
    return findings + [_finding(problem) for problem in problems]


def _check_housekeeping(store: Store, problems: Problems) -> None:
    for name, text in GIT_FILES.items():
        if not store.files.exists(path := store.path / name):
            problems.note(path, f"{name} is missing.", repair=partial(Transaction.write_text, path=path, text=text))
    for path in store.temporary_files():
        with suppress(FileNotFoundError):  # A run's writer holds another lock, and may have renamed it by now.
            if time.time() - path.lstat().st_mtime > _ABANDONED_AFTER_SECONDS:
                problems.note(path, "A killed command left this temporary file.", repair=partial(_remove, path))


def _remove(path: Path, _: Transaction) -> None:
    disk.remove(path)


def _finding(problem: Problem, *, fixed: bool = False) -> Finding:
    return Finding(
        severity="fault" if problem.is_fault else "note",
        file=str(problem.file),
        problem=problem.text,
        hint=problem.hint,
        fixable=problem.repair is not None,
        fixed=fixed,
    )
