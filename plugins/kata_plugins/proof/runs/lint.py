"""Answer for a check of `project.checks`: one that fails on the run's base too is met unless the work adds errors."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import Condition, ConditionContext, KataError, Project, Verdict
from kata_plugins.checks.api import check_command
from kata_plugins.proof.lint_output import added_errors, read_errors
from kata_plugins.wording.api import first_few

_ERRORS_SHOWN = 20
_LONGEST_ERROR = 400


def check_for_new_errors(project: Project, command: str, condition: Condition, context: ConditionContext) -> Verdict:
    """Return the command's verdict. In any doubt about what the work added, a failure stays a failure."""
    with TemporaryDirectory(prefix="kata-check-") as scratch:
        log = Path(scratch, "output")
        verdict = check_command(command, condition, context, log=log)
        facts = verdict.facts or {}
        if not facts["exitCode"]:
            return verdict
        errors = read_errors(log.read_text(encoding="utf-8", errors="replace"), context.work_dir)
    if errors is None:
        return verdict

    from kata_plugins.proof.runs.base import prover_for

    timeout = condition.timeout or math.inf
    try:
        found = prover_for(
            project, context.run, context.work_dir, timeout=timeout, env=context.env, sandbox=context.sandbox
        )
        if found is None:
            return verdict
        prover, base = found
        before = prover.output_of(command, base)
    except (KataError, OSError) as error:
        return verdict.replace(detail=f"{verdict.detail} It could not be run on the old code: {error}")
    old_errors = read_errors(before.output, context.work_dir)
    if old_errors is None or before.exit_code != facts["exitCode"]:
        return verdict
    added = added_errors(old_errors, errors)
    if not added:
        notice = f"`{command}` already failed before this run, which adds no errors to the {len(errors)} that remain."
        return verdict.replace(status="met", detail=f"{verdict.detail} Its errors were there before.", notice=notice)
    lines = first_few((error[:_LONGEST_ERROR] for error in added), _ERRORS_SHOWN)
    detail = f"{verdict.detail} These errors are new. Those that were there before are left out, and need no repair."
    return verdict.replace(detail=detail, facts=facts | {"outputTail": "\n".join(lines)})
