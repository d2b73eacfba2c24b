"""Judge `command-passes` and `command-fails` by the exit code. The plugin `proof` judges the test command in git."""

import math
from pathlib import Path

from kata import Condition, ConditionContext, Project, Verdict
from kata_plugins.checks.false_failures import why_no_real_failure
from kata_plugins.git.api import Git, noting_output
from kata_plugins.processes.api import ProcessResult, run_process


def project_checks(project: Project) -> list[str]:
    """Return the commands that every build must pass: the test command, then those of `project.checks`."""
    settings = project.config.project
    return [command for command in (settings.test_command, *settings.checks.values()) if command]


def check_command(command: str, condition: Condition, context: ConditionContext, *, log: Path | None = None) -> Verdict:
    """Run the command in the run's tree, and judge its exit code. `log` receives all of its output."""
    tree = tree_facts(context.work_dir)
    timeout = condition.timeout or math.inf
    with noting_output(context.work_dir, command, context.run.base_commit):
        result = run_process(
            command, cwd=context.work_dir, env=context.env, timeout=timeout, log=log, sandbox=context.sandbox
        )
    facts = {
        "command": command,
        "exitCode": result.exit_code,
        "timedOut": result.exit_code is None,
        "durationMs": round(result.seconds * 1000),
        "outputTail": result.output_tail,
    }
    return _judge(command, condition, result).replace(facts=facts | tree)


def _judge(command: str, condition: Condition, result: ProcessResult) -> Verdict:
    if result.exit_code is None:
        return Verdict(status="unmet", detail=f"`{command}` was killed at its time limit of {condition.timeout:g} s.")
    ending = f"`{command}` exited {result.exit_code}"
    if condition.type == "command-passes":
        return Verdict(status="met" if result.exit_code == 0 else "unmet", detail=f"{ending}.")
    if result.exit_code == 0:
        return Verdict(status="unmet", detail=f"{ending}: it passed, and it has to fail.")
    cause = why_no_real_failure(command, result.exit_code, result.output_tail)
    if cause:
        return Verdict(status="unmet", detail=f"{ending}, which does not count as failing: {cause}.")
    return Verdict(status="met", detail=f"{ending}: it fails, as it has to.")


def tree_facts(folder: Path) -> dict[str, object]:
    """Return the commit, and whether anything outside `.kata/` differs from it. Return nothing outside git."""
    status = Git(folder).ask("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", ":/", ":(exclude).kata")
    if status is None:
        return {}
    lines = status.split("\n")
    commit = lines[0].removeprefix("# branch.oid ")
    return {"commit": None if commit == "(initial)" else commit, "dirty": not lines[-1].startswith("#")}
