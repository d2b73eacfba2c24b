"""The old tests judge the new code, so that changing a test is no way to pass it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

# Classes are reached through `kata`, so that `step next` imports only those that it uses.
import kata

if TYPE_CHECKING:
    from kata import (
        CheckedCondition,
        ConditionContext,
        Config,
        CooldownContext,
        Event,
        Project,
        PromptContext,
        PromptSection,
        Section,
    )

OLD_TESTS = "old-tests"


@kata.hookimpl
def kata_event(event: Event, project: Project) -> None:
    """A run may begin on uncommitted files, which its base commit can't give back."""
    if event.type == "run-placed" and event.tree:
        from kata_plugins.old_tests.snapshots import Snapshots

        folder = project.runs.folder(event.run_id)
        with suppress(kata.KataError):  # The base commit stands in.
            Snapshots(project.runs.work_dir(event.run_id), folder.path).keep_start(folder.run())


@kata.hookimpl
def kata_check_work(
    checks: list[CheckedCondition], context: ConditionContext, config: Config
) -> Iterator[CheckedCondition]:
    if any(check.type in ("command-passes", "command-fails") for check in checks):
        from kata_plugins.old_tests.guard import Guard

        yield from Guard(context, config).verdicts(checks)


@kata.hookimpl
def kata_prompt_sections(context: PromptContext, config: Config) -> Iterator[PromptSection]:
    if config.stage_kind(context.stage) != "review":
        return
    checks = kata.RunFolder(context.run_dir).checks()
    verdicts = [verdict for check in checks for verdict in check.conditions if verdict.type == OLD_TESTS]
    if verdicts and verdicts[-1].approval:
        text = f"{verdicts[-1].detail} Read that change, and say whether the bet calls for it."
        yield kata.PromptSection(title="Tests That Were Changed", text=text)


@kata.hookimpl
def kata_report_sections(context: CooldownContext) -> Iterator[Section]:
    flagged = [(run, flag) for run in context.summaries for flag in run.flags if flag.type == OLD_TESTS]
    if flagged:
        yield kata.Section(
            title="Changed tests",
            summary=f"In {len(flagged)} run(s), the tests as they were do not confirm the new code.",
            columns=["Bet", "Finding"],
            rows=[[run.bet_label, flag.detail] for run, flag in flagged],
        )
