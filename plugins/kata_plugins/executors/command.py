"""Run a program on a step: no shell, the prompt on stdin, the step's place in its environment."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from kata import Assignment, WorkReport, run_process


def run_command(assignment: Assignment) -> WorkReport:
    return run_program(assignment, assignment.arguments)


def run_program(
    assignment: Assignment,
    words: Sequence[str],
    stdout: Path | None = None,
    on_stdout: Callable[[bytes], None] | None = None,
) -> WorkReport:
    """The report that the program's exit alone supports."""
    name = words[0]
    # A relative path means what the user saw when typing it, though the work may be in another tree.
    program = shutil.which(name)
    if program is None and os.path.dirname(name):
        program = shutil.which(str(assignment.project.work_dir / name))
    if program is None:
        return WorkReport(problem=f"The program '{name}' was not found, or is not executable.", fatal=True)
    try:
        result = run_process(
            [os.path.abspath(program), *words[1:]],
            cwd=assignment.project.work_dir,
            timeout=assignment.timeout,
            env=assignment.env,
            stdin=assignment.prompt,
            log=assignment.log,
            stdout=stdout,
            on_stdout=on_stdout,
            cancelled=assignment.cancelled,
        )
    except OSError as error:
        return WorkReport(problem=f"The program '{name}' could not be started: {error.strerror}.", fatal=True)
    if result.exit_code == 0:
        return WorkReport(summary=result.output_tail)
    ending = (
        f"was killed at its time limit of {assignment.timeout:g} s"
        if result.exit_code is None
        else f"exited {result.exit_code}"
    )
    return WorkReport(problem=f"{name} {ending}.\n{result.output_tail}".strip())
