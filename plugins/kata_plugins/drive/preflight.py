"""Before an attempt costs anything, confirm that the project's checks can run in the run's tree."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from threading import Lock

from kata import CheckedCondition, Condition, KataError, Project
from kata_plugins.checks.api import own_code_probe, project_checks, why_no_real_failure
from kata_plugins.drive.baseline import store_failing_checks
from kata_plugins.git.api import INCLUDE_FILE, OUTSIDE_STATE, Git, Tree
from kata_plugins.processes.api import run_process

_FILES_NAMED = 10
_QUOTED_CHARACTERS = 2000
_NO_TESTS_YET = "no tests were collected"
#: This matches a program on the PATH or at an absolute path. The worker is not expected to write such a program.
_PROGRAM = re.compile(r"\s*(/[\w./+-]+|[\w][\w.+-]*)(?:\s|$)")
#: Two runs of a suite in one checkout could interfere with each other.
_IN_MAIN = Lock()


def preflight(tree: Tree, run_id: str, *, is_untried: bool) -> str:
    """What the worker should know of checks that fail already. Raises a `KataError` if one can't run."""
    folder, commands = tree.project.work_dir, project_checks(tree.project)
    if tree.main is None:
        for command in commands:
            _require_program(command, folder)
        return ""
    found = _found_earlier(folder, tree.main, commands)
    if found is None:
        is_like_main = is_untried and _is_like_main(folder, tree.main)
        verdicts = [_check(tree, tree.main, run_id, command, is_like_main=is_like_main) for command in commands]
        failing = {command: one for command, one in zip(commands, verdicts, strict=True) if one.is_failure}
        if failing:
            store_failing_checks(tree.project, run_id, list(failing))
        found = "\n\n".join(f"{one.detail}\n{one.output[-_QUOTED_CHARACTERS:]}".strip() for one in failing.values())
        _record(folder).write_text(json.dumps([str(tree.main), commands, found]), encoding="utf-8")
    return found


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
    if program and shutil.which("sh") and run_process(f"command -v {program[1]}", cwd=folder, timeout=60).exit_code:
        hint = "Install it, or correct the command."
        raise KataError(f"`{command}` can't start: {program[1]} was not found.", hint, code="environment")


def _is_like_main(folder: Path, main: Path) -> bool:
    """Return whether the worktree's files equal the commit that the main checkout is on."""
    git = Git(folder)
    return git.succeeds("diff", "--quiet", Git(main).run("rev-parse", "HEAD"), *OUTSIDE_STATE)


def _check(tree: Tree, main: Path, run_id: str, command: str, *, is_like_main: bool) -> CheckedCondition:
    """Return the command's verdict in the worktree. Raise a `KataError` if the worktree is why it fails."""
    folder = tree.project.work_dir
    with own_code_probe([command], folder, main, tree.sandbox) as env:
        result = _evaluate(tree.project, run_id, command, env)
    if not result.exit_code:
        return result
    cause = why_no_real_failure(command, result.exit_code, result.output)
    if cause and cause != _NO_TESTS_YET:
        raise _missing_files_error(f"`{command}` can't run in the worktree {folder}: {cause}.", result, folder, main)
    if is_like_main:
        with _IN_MAIN:
            in_main = _evaluate(tree.project.in_tree(main), run_id, command, {})
        if not in_main.is_failure:
            problem = f"`{command}` passes in the main checkout, but fails in the worktree {folder}."
            raise _missing_files_error(problem, result, folder, main)
    return result


def _evaluate(project: Project, run_id: str, command: str, env: dict[str, str]) -> CheckedCondition:
    condition = Condition(type="command-passes", command=command)
    return project.runs.evaluate(run_id, [condition], env=env).conditions[0]


def _missing_files_error(problem: str, result: CheckedCondition, folder: Path, main: Path) -> KataError:
    git = Git(main)
    untracked = git.run("ls-files", "-z", "--others", "--directory", "--no-empty-directory", *OUTSIDE_STATE)
    absent = [path for path in untracked.split("\0")[:-1] if not (folder / path).exists() and "cache" not in path]
    # Those that the failure names are the likeliest, then those at the top.
    absent.sort(key=lambda path: (Path(path).name not in result.output, len(Path(path).parts)))
    lines = [problem, result.output[-_QUOTED_CHARACTERS:].strip()]
    if absent:
        lines.append(f"The worktree lacks: {', '.join(absent[:_FILES_NAMED])}.")
    if not git.succeeds("diff", "--quiet", "HEAD", *OUTSIDE_STATE):
        lines.append("It lacks the main checkout's uncommitted changes.")
    listing = Path(git.run("rev-parse", "--show-toplevel"), INCLUDE_FILE)
    lines.append(f"List ignored files to copy in {listing}, or have `execution.setup` make them.")
    return KataError("\n".join(filter(None, lines)), code="environment")
