"""Before an attempt costs anything, confirm that the project's checks can run in the run's tree.

The test command's result is kept, so this is the run of the base that the work's proof needs anyway.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from kata import CheckedCondition, Condition, KataError, Plan, Project
from kata_plugins.checks.api import NO_TESTS, own_code_probe, why_no_real_failure
from kata_plugins.drive.baseline import store_failing_checks
from kata_plugins.git.api import INCLUDE_FILE, OUTSIDE_STATE, Git, Tree, learn_rewritten_files, listed
from kata_plugins.processes.api import run_process
from kata_plugins.proof.api import Case, Prover, all_runners, failing_tests, failure_list, forget_results, run_suite

_FILES_NAMED = 10
_QUOTED_CHARACTERS = 2000
_QUOTED_LINES = 8
#: This matches a program on the PATH or at an absolute path. The worker is not expected to write such a program.
_PROGRAM = re.compile(r"\s*(/[\w./+-]+|[\w][\w.+-]*)(?:\s|$)")
_NO_VERSION_MODULE = re.compile(r"No module named '([\w.]+)\.(_*version_*)'")
#: Runs take turns, so that those with the same base run its suite once.
_ONE_AT_A_TIME = Lock()


def preflight(tree: Tree, run_id: str, *, is_untried: bool) -> str:
    """What the worker should know of checks that fail already. Raises a `KataError` if one can't run."""
    folder, plan = tree.project.work_dir, tree.project.runs.plan(run_id)
    commands = [command for command in (plan.test_command, *plan.checks.values()) if command]
    if tree.main is None:
        for command in commands:
            _require_program(command, folder)
        if not (plan.test_command and is_untried and Git(folder).tree_id()):
            return ""
        return _told(_evaluate(tree.project, run_id, plan.test_command, {}, is_untried=True))
    found = _found_earlier(folder, tree.main, commands)
    if found is None:
        is_like_main = is_untried and _is_like_main(folder, tree.main)
        with _ONE_AT_A_TIME:
            try:
                verdicts = [_check(tree, tree.main, run_id, one, is_untried, is_like_main) for one in commands]
            except KataError:
                forget_results(folder)
                raise
        if failing := [command for command, one in zip(commands, verdicts, strict=True) if one.is_failure]:
            store_failing_checks(tree.project, run_id, failing)
        found = "\n\n".join(filter(None, map(_told, verdicts)))
        _record(folder).write_text(json.dumps([str(tree.main), commands, found]), encoding="utf-8")
    return found


def _told(verdict: CheckedCondition) -> str:
    """Return what the worker is told of a command that fails already, or nothing if it passes."""
    if cases := failing_tests(verdict):
        return failure_list(cases)
    has_failed = verdict.is_failure or verdict.exit_code
    return f"{verdict.detail}\n{verdict.output[-_QUOTED_CHARACTERS:]}".strip() if has_failed else ""


def _record(folder: Path) -> Path:
    """Return the file that caches the result. It is in the worktree's git folder, so it is removed with that."""
    return folder / Git(folder).run("rev-parse", "--git-path", "kata-preflight")


def _found_earlier(folder: Path, main: Path, commands: list[str]) -> str | None:
    with suppress(KataError, OSError, ValueError):
        *asked, found = json.loads(_record(folder).read_bytes())
        if asked == [str(main), commands]:
            return str(found)
    return None


def _require_program(command: str, folder: Path) -> None:
    program = _PROGRAM.match(command)
    # The shell is asked, since only it knows its built-in commands, such as `cd`.
    if program and run_process(f"command -v {program[1]}", cwd=folder, timeout=60).exit_code:
        hint = "Install it, or correct the command."
        raise KataError(f"`{command}` can't start: {program[1]} was not found.", hint, code="environment")


def _is_like_main(folder: Path, main: Path) -> bool:
    """Return whether the worktree's files equal the commit that the main checkout is on."""
    git = Git(folder)
    return git.succeeds("diff", "--quiet", Git(main).run("rev-parse", "HEAD"), *OUTSIDE_STATE)


def _check(tree: Tree, main: Path, run_id: str, command: str, is_untried: bool, is_like_main: bool) -> CheckedCondition:
    """Return the command's verdict in the worktree. Raise a `KataError` if the worktree is why it fails."""
    folder = tree.project.work_dir
    with own_code_probe([command], folder, main, tree.sandbox) as env:
        result = _evaluate(tree.project, run_id, command, env, is_untried=is_untried)
    learn_rewritten_files(folder, command, lambda: run_suite(command, folder, **_limits(tree, run_id, command, folder)))
    if not result.exit_code:
        return result
    _require_version_file(result, folder, main)
    cause = why_no_real_failure(command, result.exit_code, result.output)
    if cause and cause != NO_TESTS:
        raise _missing_files_error(f"`{command}` can't run in the worktree {folder}: {cause}.", result, folder, main)
    if is_like_main and _fails_only_in_worktree(tree, main, run_id, command, failing_tests(result)):
        problem = f"`{command}` passes in the main checkout, but fails in the worktree {folder}."
        raise _missing_files_error(problem, result, folder, main)
    return result


def _require_version_file(result: CheckedCondition, folder: Path, main: Path) -> None:
    """Raise if the package lacks an ignored version file. No worker can commit that, and `main` had none to copy."""
    missing, git = _NO_VERSION_MODULE.search(result.output), Git(folder)
    if missing is None:
        return
    for package in listed(git, "ls-files", "--", f":(glob)**/{missing[1].replace('.', '/')}/__init__.py"):
        file = Path(package).with_name(f"{missing[2]}.py")
        if git.succeeds("check-ignore", "--quiet", "--", str(file)):
            problem = f"The tests can't import {file}, which is written when the project is installed."
            raise KataError(problem, f"Install it in {main}, as with `pip install -e .`.", code="environment")


def _fails_only_in_worktree(tree: Tree, main: Path, run_id: str, command: str, cases: list[Case]) -> bool:
    """Return whether one of these tests, or else the command, steadily fails in the worktree and passes in `main`.

    A command may rewrite files, so it runs in a copy of `main`. The copy has the files that git ignores too.
    """
    in_main = Prover(main, command, **_limits(tree, run_id, command, main))
    if not cases:
        return in_main.result(in_main.snapshot(), again=True).exit_code == 0
    folder = tree.project.work_dir
    in_worktree = Prover(folder, command, **_limits(tree, run_id, command, folder))
    return bool(in_worktree.steadily("failing", in_main.steadily("passing", cases)))


def _limits(tree: Tree, run_id: str, command: str, folder: Path) -> dict[str, Any]:
    """Return the limits and the variables with which the run's own checks would run the command in a folder."""
    project = tree.project
    return {
        "timeout": _time_limit(project, project.runs.plan(run_id), command),
        "env": project.steps.environment(project.steps.next(run_id)),
        "sandbox": tree.sandbox and tree.sandbox.on(folder),
        "runners": all_runners(project),
    }


def _evaluate(
    project: Project, run_id: str, command: str, env: dict[str, str], *, is_untried: bool
) -> CheckedCondition:
    """Return the command's verdict. Raise a `KataError` if it is too slow before any work."""
    timeout = _time_limit(project, project.runs.plan(run_id), command)
    condition = Condition(type="command-passes", command=command, timeout=timeout)
    verdict = project.runs.evaluate(run_id, [condition], env=env).conditions[0]
    if is_untried and (verdict.facts or {}).get("timedOut"):
        message = f"`{command}` does not finish within {timeout:g} s, even before any work."
        raise KataError(message, "Raise `gates.commandTimeout` in .kata/config.json.", code="environment")
    return verdict


def _time_limit(project: Project, plan: Plan, command: str) -> float:
    """Return the longest time that an exit gate of the plan gives the command."""
    usual = project.config.gates.command_timeout
    steps = [
        (one.stage_category, one.name, step.step_name, step.step_type) for one in plan.flavors for step in one.steps
    ]
    conditions = [one for step in steps for one in plan.conditions(*step, "exit") if one.command == command]
    return max((condition.timeout or usual for condition in conditions), default=usual)


def _missing_files_error(problem: str, result: CheckedCondition, folder: Path, main: Path) -> KataError:
    """Return an error that gives the likeliest cause and its remedy first, and the end of the output last."""
    git = Git(main)
    top, prefix = git.run("rev-parse", "--show-toplevel", "--show-prefix").split("\n")
    untracked = listed(git, "ls-files", "--others", "--directory", "--no-empty-directory", *OUTSIDE_STATE)
    absent = [path for path in untracked if not (folder / path).exists() and "cache" not in path]
    absent.sort(key=lambda path: len(Path(path).parts))
    named = [path for path in absent if _is_named(path, result.output)][:_FILES_NAMED]
    ignored = git.run("check-ignore", "-z", "--stdin", stdin="\0".join(named), ok=(0, 1)).split("\0")[:-1]
    listing = Path(top, INCLUDE_FILE)
    lines = []
    if ignored:
        lines.append(f"The worktree lacks {', '.join(ignored)}, which git ignores. Add this to {listing}:")
        lines += [f"  /{os.path.normpath(prefix + path)}" for path in ignored]
    if uncommitted := [path for path in named if path not in ignored]:
        lines.append(f"The worktree lacks {', '.join(uncommitted)}, which you have not committed.")
    lines.append(problem)
    if not named:
        if absent:
            lines.append(f"The worktree lacks: {', '.join(absent[:_FILES_NAMED])}.")
        if not git.succeeds("diff", "--quiet", "HEAD", *OUTSIDE_STATE):
            lines.append("It lacks the main checkout's uncommitted changes.")
        lines.append(f"List ignored files to copy in {listing}, or have `execution.setup` make them.")
    lines += ["The output ends:", *result.output.strip()[-_QUOTED_CHARACTERS:].splitlines()[-_QUOTED_LINES:]]
    return KataError("\n".join(lines), code="environment")


def _is_named(path: str, output: str) -> bool:
    """Return whether the output names a file. An import error names it as a module, with no suffix."""
    name, module = re.escape(Path(path).name), re.escape(Path(path).stem)
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w-])|['\"./]{module}['\"]", output))
