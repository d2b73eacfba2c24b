"""The fleet's hooks. Every drive loads this module, so it imports Temporal only when a fleet is asked for."""

from collections.abc import Mapping
from typing import Any

from kata import Project, hookimpl
from kata_plugins.drive.hookspecs import Scheduler


@hookimpl
def kata_scheduler(project: Project, options: Mapping[str, Any]) -> Scheduler | None:
    """Hand the runs of `cycle drive --fleet` to the fleet's workers."""
    if not options["fleet"]:
        return None
    from kata_plugins.fleet.coordinator import Coordinator

    return Coordinator(project, **options).scheduler()
