"""`command-passes`: run the command, and note what it was run on."""

import math
from pathlib import Path

from kata import ConditionContext, Git, Verdict, run_process


def check_command(command: str, timeout: float | None, context: ConditionContext) -> Verdict:
    tree = _tree_facts(context.work_dir)
    result = run_process(command, cwd=context.work_dir, env=context.env, timeout=timeout or math.inf)
    facts = {
        "command": command,
        "exitCode": result.exit_code,
        "timedOut": result.exit_code is None,
        "durationMs": round(result.seconds * 1000),
        "outputTail": result.output_tail,
    }
    ending = (
        f"was killed at its time limit of {timeout:g} s" if result.exit_code is None else f"exited {result.exit_code}"
    )
    return Verdict(
        status="met" if result.exit_code == 0 else "unmet", detail=f"`{command}` {ending}.", facts=facts | tree
    )


def _tree_facts(folder: Path) -> dict[str, object]:
    """The commit, and whether anything outside `.kata/` differs from it. Empty where there is no git."""
    git = Git(folder)
    changes = git.ask("status", "--porcelain", "--", ":/", ":(exclude).kata")
    if changes is None:
        return {}
    return {"commit": git.ask("rev-parse", "--verify", "--quiet", "HEAD"), "dirty": bool(changes)}
