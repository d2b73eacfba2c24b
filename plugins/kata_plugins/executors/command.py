"""Run a program on a step: no shell, the prompt on stdin, the step's place in its environment."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.faults import failure, fault_in_output
from kata_plugins.processes.api import ProcessResult, run_process


class CannotStart(Exception):
    """The worker's program can't be started. The message says why."""


def run_command(assignment: Assignment) -> WorkReport:
    result = run_program(assignment, assignment.arguments)
    if result.exit_code == 0:
        return WorkReport(summary=result.output_tail)
    problem = describe_exit(assignment.arguments[0], result, assignment.timeout)
    fault = None if result.exit_code is None else fault_in_output(result.output_tail, result.exit_code)
    return failure(problem, fault)


def run_program(
    assignment: Assignment,
    words: Sequence[str],
    stdout: Path | None = None,
    on_stdout: Callable[[bytes], None] | None = None,
) -> ProcessResult:
    name = words[0]
    try:
        return run_process(
            [find_program(assignment, name), *words[1:]],
            cwd=assignment.project.work_dir,
            timeout=assignment.timeout,
            env=assignment.env,
            stdin=assignment.prompt,
            log=assignment.log,
            stdout=stdout,
            on_stdout=on_stdout,
            cancelled=assignment.cancelled,
            sandbox=assignment.sandbox,
        )
    except OSError as error:
        raise CannotStart(f"The program '{name}' could not be started: {error.strerror}.") from error


def find_program(assignment: Assignment, name: str) -> str:
    # A relative path means what the user saw when typing it, though the work may be in another tree.
    program = shutil.which(name)
    if program is None and os.path.dirname(name):
        program = shutil.which(str(assignment.project.work_dir / name))
    if program is None:
        raise CannotStart(f"The program '{name}' was not found, or is not executable.")
    return os.path.abspath(program)


def describe_exit(name: str, result: ProcessResult, timeout: float) -> str:
    if result.exit_code is None:
        return f"{name} was killed at its time limit of {timeout:g} s.\n{result.output_tail}".strip()
    return f"{name} exited {result.exit_code}.\n{result.output_tail}".strip()
