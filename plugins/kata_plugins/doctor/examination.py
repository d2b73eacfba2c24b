"""Have the plugins check the project under its locks, and make the repairs that they offer."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from kata import Diagnostic, KataError, Project, RunFolder, Store, Transaction, instance_of, isolated
from kata_plugins.doctor.findings import Checkup, Finding, Problem
from kata_plugins.doctor.hookspecs import kata_doctor_checks
from kata_plugins.methodologies.api import git_files

#: A younger temporary file may belong to a command that is still copying.
_ABANDONED_AFTER_SECONDS = 3600


def examine(project: Project, *, fix: bool = False) -> Checkup:
    """Check every file and cross-reference. With `fix`, make the safe repairs, keeping copies."""
    project, diagnostics = project.tolerating_problems()
    store = project.store
    findings = _check_and_repair(project, None, fix)
    for name in store.files.names(store.runs_dir):
        if (store.runs_dir / name).is_dir():
            findings += _check_and_repair(project, RunFolder(store.runs_dir / name), fix)
    findings += map(_finding, _failed_checks(project, diagnostics))
    unique = list({(finding.problem, finding.file): finding for finding in findings}.values())
    return Checkup(ok=all(finding.fixed or finding.severity == "note" for finding in unique), findings=unique)


def _check_and_repair(project: Project, run: RunFolder | None, fix: bool) -> list[Finding]:
    store = project.store
    lock = run.id if run else "project"
    try:
        # Under its lock, a command that is half done can only be one that was killed.
        with store.read_lock(lock) as journal:
            problems = [] if journal else _problems(project, run)
    except KataError as error:
        return [_finding(Problem(file=run.path if run else store.path, text=error.message, hint=error.hint))]
    findings = []
    if journal:
        interrupted = Problem(file=journal, text="A command was interrupted.", hint="Repeat it.")
        findings.append(_finding(interrupted).replace(fixable=True, fixed=fix))

    tried: set[Problem] = set()
    while fix and (journal or any(problem.repair for problem in problems)):
        # Taking the lock finishes the journal. Each repair gets a fresh look, since the last may have changed its file.
        with store.change(lock) as change:
            problems = _problems(project, run)
            untried = [problem for problem in problems if problem.repair and problem not in tried]
            if not untried:
                break
            problem = untried[0]
            tried.add(problem)
            finding = _repair(project.store, change, problem)
        findings.append(finding)
    return findings + [_finding(problem) for problem in problems]


def _problems(project: Project, run: RunFolder | None) -> list[Problem]:
    answers = project.plugins.call(kata_doctor_checks, _checked_problem, project=project, run=run)
    found = [answer.value for answer in answers]
    return found if run else [*found, *_leftovers(project.store)]


def _checked_problem(result: object) -> Problem:
    problem = instance_of(Problem)(result)
    return replace(problem, file=Path(problem.file), text=str(problem.text), hint=str(problem.hint))


def _repair(store: Store, change: Transaction, problem: Problem) -> Finding:
    file = problem.file
    failures: list[str] = []
    with isolated(lambda message, _: failures.append(message)):
        if not file.resolve().is_relative_to(store.path.resolve()):
            raise KataError(f"only a file in {store.path} can be repaired.")
        content = problem.repair() if problem.repair else None
    if failures:
        return _finding(problem).replace(problem=f"Its repair failed: {failures[0]}", hint="", fixable=False)

    backup = str(store.back_up(file)) if file.is_file() else None
    if content is None:
        change.remove(file)
    elif isinstance(content, str):
        change.write_text(file, content)
    else:
        change.write(file, content)
    return _finding(problem).replace(fixed=True, backup=backup)


def _leftovers(store: Store) -> Iterator[Problem]:
    for name, text in git_files(store).items():
        path = store.path / name
        if not store.files.exists(path):
            yield Problem(file=path, text=f"{name} is missing.", is_fault=False, repair=partial(str, text))
    for path in _temporary_files(store):
        with suppress(FileNotFoundError):  # A run's writer holds another lock, and may have renamed it by now.
            if time.time() - path.lstat().st_mtime > _ABANDONED_AFTER_SECONDS:
                text = "A killed command left this temporary file."
                yield Problem(file=path, text=text, is_fault=False, repair=lambda: None)


def _temporary_files(store: Store) -> Iterator[Path]:
    pattern = ".*.kata-tmp"
    yield from store.path.glob(pattern)
    for name in store.files.names(store.path):
        if name not in ("worktrees", "backups"):
            yield from store.files.safe(store.path / name).rglob(pattern)


def _failed_checks(project: Project, diagnostics: list[Diagnostic]) -> Iterator[Problem]:
    """Report the checks that did not run, so that they are not taken for checks that found nothing."""
    file = project.store.config_file
    # The records' plugin only gives advice, and checks no file.
    if set(project.plugins.implementers(kata_doctor_checks)) <= {"kata-records"}:
        yield Problem(file=file, text="No active plugin makes doctor's checks.", hint="See `kata plugins list`.")
    for diagnostic in diagnostics:
        if diagnostic.hook:
            yield Problem(file=file, text=str(diagnostic))


def _finding(problem: Problem) -> Finding:
    return Finding(
        severity="fault" if problem.is_fault else "note",
        file=str(problem.file),
        problem=problem.text,
        hint=problem.hint,
        fixable=problem.repair is not None,
        fixed=False,
    )
