"""The hooks through which `kata status` and the driver, which lie below this plugin, reach a goal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kata import hookspec

if TYPE_CHECKING:
    from kata import Cycle, Project
    from kata_plugins.overview.api import GoalProgress


@hookspec(firstresult=True)
def kata_goal_progress(project: Project, cycle: Cycle) -> GoalProgress | None:
    """First result: how the cycle's goal stands, or None if it has no goal. Write nothing."""


@hookspec
def kata_before_drive(project: Project, cycle: Cycle) -> None:
    """Collect: add the bets that are due to a cycle that is about to be driven."""
