"""The hooks by which runs are held to a proof. Every move of a run loads this, so it imports the rest when needed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

# Classes are reached through `kata`, so that `step next` imports only those that it uses.
import kata

if TYPE_CHECKING:
    from kata import (
        CheckedCondition,
        Condition,
        ConditionContext,
        Config,
        CooldownContext,
        Event,
        Project,
        PromptContext,
        PromptSection,
        Section,
        Verdict,
    )

_COMMAND_TYPES = ("command-passes", "command-fails")


@kata.hookimpl
def kata_event(event: Event, project: Project) -> None:
    if event.type == "run-placed" and event.tree:
        from kata_plugins.proof.runs.base import keep_start

        keep_start(project, event.run_id)


@kata.hookimpl
def kata_check_condition(
    condition: Condition, context: ConditionContext, dry: bool, project: Project
) -> Verdict | None:
    """Answer for the test command and the project's checks. The plugin `conditions` is asked next, for the rest."""
    if condition.type not in _COMMAND_TYPES or dry or condition.command is None:
        return None
    if condition.command != project.runs.plan(context.run.id).test_command:
        # A bet's own check is meant to be mended, so it has to pass.
        is_project_check = hasattr(condition, "check") and condition.command not in (context.run.checks or ())
        if not is_project_check or condition.type == "command-fails":
            return None
        from kata_plugins.checks.api import name_check
        from kata_plugins.proof.runs.lint import check_for_new_errors

        return name_check(condition, check_for_new_errors(project, condition.command, condition, context))
    from kata_plugins.proof.runs.conditions import check_tests

    return check_tests(project, condition, context)


@kata.hookimpl
def kata_check_work(
    checks: list[CheckedCondition], context: ConditionContext, project: Project
) -> Iterator[CheckedCondition]:
    passed = [check for check in checks if check.type == "command-passes" and check.command and not check.advisory]
    command = project.runs.plan(context.run.id).test_command if passed else None
    if tests := [check for check in passed if check.command == command]:
        from kata_plugins.proof.runs.work import judge_work

        yield judge_work(project, tests[-1], context)


@kata.hookimpl
def kata_prompt_sections(context: PromptContext, config: Config) -> Iterator[PromptSection]:
    if config.stage_kind(context.stage) != "review":
        return
    from kata_plugins.overview.api import proof_of

    if proof := proof_of(kata.RunFolder(context.run_dir)):
        request = "\n\nRead that change, and say whether the task calls for it." if proof.needs_a_person else ""
        yield kata.PromptSection(title="What the Tests Show", text=f"{proof}{request}")


@kata.hookimpl
def kata_report_sections(context: CooldownContext) -> Iterator[Section]:
    rows: list[list[str | int | float | None]] = [
        [run.bet_label, run.proof, ", ".join(run.proof_tests.get("changed", ()))]
        for run in context.summaries
        if run.proof in ("unproven", "tests-changed")
    ]
    if rows:
        summary = f"In {len(rows)} run(s), the tests do not confirm the change."
        yield kata.Section(title="Proofs", summary=summary, columns=["Bet", "Proof", "Changed tests"], rows=rows)
