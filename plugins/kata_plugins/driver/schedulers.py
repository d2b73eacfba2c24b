"""Where the driver's runs are driven: in threads of this process, or by a fleet."""

from collections.abc import Mapping
from typing import Any

from kata import Project, Scheduler, hookimpl


@hookimpl
def kata_scheduler(project: Project, options: Mapping[str, Any]) -> Scheduler:
    if options["fleet"]:
        from kata_plugins.driver.fleet.coordinator import Coordinator

        return Coordinator(project, **options).scheduler()
    return Scheduler(slots=options["jobs"] or 1, drive=lambda run_id, drive_here: drive_here())
