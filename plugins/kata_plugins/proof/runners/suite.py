"""Run a test command once, with every runner's reporter switched on."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from kata import Project, inherited, instance_of
from kata_plugins.git.api import noting_output
from kata_plugins.processes.api import Confinement, StreamMasker, run_process
from kata_plugins.proof.results import Case, SuiteRun
from kata_plugins.proof.runners.junit import JUnit
from kata_plugins.proof.runners.python import Python
from kata_plugins.proof.runners.runner import Runner, SuiteRequest
from kata_plugins.proof.runners.shims import Node, Wrapped
from kata_plugins.proof.runners.streams import REPORTS_VARIABLE, StreamRunner, write_selection
from kata_plugins.sandbox.api import Sandbox

_MESSAGE_LINES = 12
_MESSAGE_CHARACTERS = 1200


def built_in_runners() -> list[Runner]:
    """Return kata's own runners. JUnit XML comes last, since it is read only for tests that no other reported."""
    python = [Python("pytest"), StreamRunner("unittest")]
    node = [Node("node-test"), StreamRunner("jest"), StreamRunner("vitest"), StreamRunner("mocha")]
    return [*python, *node, Wrapped("go"), Wrapped("cargo"), JUnit()]


def all_runners(project: Project) -> list[Runner]:
    """Return the built-in runners and those of plugins."""
    *runners, junit = built_in_runners()

    def add(answer: object) -> Runner:
        runner = instance_of(Runner)(answer)
        if not re.fullmatch(r"\w[\w-]*", runner.name) or any(runner.name == other.name for other in (*runners, junit)):
            raise ValueError(f"A runner needs a name of its own, made of letters, digits and hyphens: {runner.name!r}.")
        runners.append(runner)
        return runner

    project.plugins.call("kata_test_runners", add, project=project)
    return [*runners, junit]


def run_suite(
    command: str,
    folder: Path,
    *,
    timeout: float,
    env: Mapping[str, str] = {},
    sandbox: Confinement | None = None,
    only: Sequence[Case | str] | None = None,
    by_name: bool = False,
    runners: Sequence[Runner] | None = None,
) -> SuiteRun:
    """Run the command unchanged in the folder, and return the result of each test that a runner reported.

    `only` limits the run to the files of these earlier cases, or to these files from `folder`. A runner that can't
    select runs everything. With `by_name`, pytest also leaves out the other tests of those files. `env` adds to kata's
    own environment.
    """
    folder = folder.resolve()
    with TemporaryDirectory(prefix="kata-tests-", ignore_cleanup_errors=True) as scratch:
        reports = Path(scratch).resolve()
        write_selection(reports, folder, only, by_name)
        added = {**env, REPORTS_VARIABLE: str(reports)}
        requests = []
        for runner in built_in_runners() if runners is None else runners:
            request = SuiteRequest(folder, reports / runner.name, {**inherited(), **added}, only)
            request.reports.mkdir()
            added |= runner.prepare(request)
            requests.append((runner, request))
        if isinstance(sandbox, Sandbox):
            sandbox = sandbox.allowing("write", reports)
        with noting_output(folder, command, env.get("KATA_BASE_COMMIT")):
            result = run_process(command, cwd=folder, timeout=timeout, env=added, sandbox=sandbox)
        cases: list[Case] = []
        reported = {}
        for runner, request in requests:
            report = runner.read(replace(request, reported=tuple(cases)))
            if report:
                reported[runner.name] = report
                cases += report.cases
    masker = StreamMasker(env, folder)
    return SuiteRun(
        cases=_by_id(cases, folder, masker),
        runners=list(reported),
        exit_code=result.exit_code,
        ended_early=any(report.ended_early for report in reported.values()),
        output=_masked(result.output_tail, masker),
        seconds=result.seconds,
    )


def _by_id(cases: Iterable[Case], folder: Path, masker: StreamMasker) -> dict[str, Case]:
    """Make the ids unique and the same in any copy of the tree, and the messages fit to show."""
    found: dict[str, Case] = {}
    repeats: dict[str, int] = {}
    for case in cases:
        unique = plain = _without_folder(case.id, folder)
        while unique in found:
            repeats[plain] = repeats.get(plain, 1) + 1
            unique = f"{plain} #{repeats[plain]}"
        message = case.message and _shortened(_without_folder(_masked(case.message, masker), folder))
        name = _without_folder(case.name, folder)
        found[unique] = case.model_copy(update={"id": unique, "name": name, "message": message})
    return found


def _without_folder(text: str, folder: Path) -> str:
    return text.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")


def _masked(text: str, masker: StreamMasker) -> str:
    return masker.feed(click.unstyle(text)) + masker.finish()


def _shortened(message: str) -> str:
    lines = [line.rstrip() for line in message.strip().splitlines() if line.strip()]
    kept = "\n".join(lines[:_MESSAGE_LINES])[:_MESSAGE_CHARACTERS]
    return kept if kept == "\n".join(lines) else f"{kept} …"
