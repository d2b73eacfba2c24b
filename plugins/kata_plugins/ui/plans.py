"""A goal's plan as a page shows it, with the macro in `plan.html.j2`."""

from dataclasses import dataclass

from markupsafe import Markup

from kata import Project
from kata_plugins.plan.api import PlanToRead, plan_to_read
from kata_plugins.report.api import printable
from kata_plugins.ui.artifacts import rendered


@dataclass(frozen=True)
class ShownPlan:
    #: A form that approves the plan must have its `text` in its stamp, since editing the draft makes no event.
    plan: PlanToRead
    html: Markup | None


def show_plan(project: Project, run_id: str) -> ShownPlan | None:
    """Return the plan of the run's goal, if it has one."""
    plan = plan_to_read(project, run_id)
    return ShownPlan(plan, rendered(printable(plan.text))) if plan else None
