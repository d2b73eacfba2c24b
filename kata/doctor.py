"""`kata doctor`: have the plugins check the project under its locks, and make the repairs that they offer.

The core checks only what the store itself leaves behind: journals, temporary files and its files for git.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kata.errors import KataError, KataWarning
from kata.host.isolation import isolated
from kata.method.init import GIT_FILES
from kata.models.checkup import Checkup, Finding, Problem
from kata.models.config import Config
from kata.models.event import Event
from kata.models.frozen import frozen
from kata.models.run import StageState
from kata.run.editor import RunEditor
from kata.run.events import announce
from kata.store import disk
from kata.store.runs import RunFolder
from kata.store.state import PROJECT_LOCK, Store
from kata.store.transaction import Transaction
from kata.workspace import Workspace

#: A younger temporary file may belong to a command that is still copying.
_ABANDONED_AFTER_SECONDS = 3600


def examine(workspace: Workspace, *, fix: bool) -> Checkup:
    """`workspace` is doctor's own: its host is replaced by one that no plugin's problem can stop."""
    store = workspace.store
    workspace.host = workspace.new_host("keep", _config_or_default(store))
    findings = _check_and_repair(workspace, None, fix)
    for name in store.files.names(store.runs_dir):
        if (store.runs_dir / name).is_dir():
            findings += _check_and_repair(workspace, RunFolder(store.runs_dir / name), fix)
    findings += map(_finding, _failed_checks(workspace))
    unique = list({(finding.problem, finding.file): finding for finding in findings}.values())
    return Checkup(ok=all(finding.fixed or finding.severity == "note" for finding in unique), findings=unique)


def _config_or_default(store: Store) -> Config:
    """What is wrong with the config is for the checks to report."""
    with warnings.catch_warnings(), suppress(KataError):
        warnings.simplefilter("ignore", KataWarning)
        return frozen(store.config())
    return Config()


def _check_and_repair(workspace: Workspace, run: RunFolder | None, fix: bool) -> list[Finding]:
    store = workspace.store
    lock = run.id if run else PROJECT_LOCK
    try:
        # Under its lock, a command that is half done can only be one that was killed.
        with store.read_lock(lock) as journal:
            problems = [] if journal else _problems(workspace, run)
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
            problems = _problems(workspace, run)
            untried = [problem for problem in problems if problem.repair and problem not in tried]
            if not untried:
                break
            problem = untried[0]
            tried.add(problem)
            finding, events = _repair(workspace, change, run, problem)
        announce(workspace, events)
        findings.append(finding)
    return findings + [_finding(problem) for problem in problems]


def _problems(workspace: Workspace, run: RunFolder | None) -> list[Problem]:
    found = workspace.host.doctor_checks(workspace.project, run)
    return found if run else [*found, *_leftovers(workspace.store)]


def _repair(
    workspace: Workspace, change: Transaction, run: RunFolder | None, problem: Problem
) -> tuple[Finding, list[Event]]:
    store, file = workspace.store, problem.file
    failures: list[str] = []
    with isolated(lambda message, _: failures.append(message)):
        if not file.resolve().is_relative_to(store.path.resolve()):
            raise KataError(f"only a file in {store.path} can be repaired.")
        content = problem.repair() if problem.repair else None
    if failures:
        return _finding(problem).replace(problem=f"Its repair failed: {failures[0]}", hint="", fixable=False), []

    backup = str(store.back_up(file)) if file.is_file() else None
    events = []
    if content is None:
        disk.remove(file)
    elif isinstance(content, str):
        change.write_text(file, content)
    elif run and isinstance(content, StageState):
        editor = RunEditor(workspace, run, change)
        editor.restore_stage(content)
        editor.write_events()
        events = editor.events
    else:
        change.write(file, content)
    return _finding(problem).replace(fixed=True, backup=backup), events


def _leftovers(store: Store) -> Iterator[Problem]:
    for name, text in GIT_FILES.items():
        path = store.path / name
        if not store.files.exists(path):
            yield Problem(file=path, text=f"{name} is missing.", is_fault=False, repair=partial(str, text))
    for path in store.temporary_files():
        with suppress(FileNotFoundError):  # A run's writer holds another lock, and may have renamed it by now.
            if time.time() - path.lstat().st_mtime > _ABANDONED_AFTER_SECONDS:
                text = "A killed command left this temporary file."
                yield Problem(file=path, text=text, is_fault=False, repair=lambda: None)


def _failed_checks(workspace: Workspace) -> Iterator[Problem]:
    """A check that did not run must not pass for one that found nothing."""
    host, file = workspace.host, workspace.store.config_file
    if not host.implementations("kata_doctor_checks"):
        yield Problem(file=file, text="No active plugin makes doctor's checks.", hint="See `kata plugins list`.")
    for diagnostic in host.diagnostics:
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
