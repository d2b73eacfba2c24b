"""The driver's hooks. Every move of a run loads this, so it imports the rest only when it is needed."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pluggy import PluginManager

from kata import Blocked, Event, Project, hookimpl
from kata_plugins.drive import hookspecs
from kata_plugins.drive.hookspecs import Scheduler


@hookimpl
def kata_scheduler(options: Mapping[str, Any]) -> Scheduler | None:
    """Drive the runs in threads of this process, unless a fleet is asked for."""
    if options["fleet"]:
        return None
    return Scheduler(slots=options["jobs"] or 1, drive=lambda run_id, drive_here: drive_here())


@hookimpl
def kata_event(event: Event, project: Project) -> None:
    """Someone else may finish a run that the driver gave up on."""
    if event.type == "run-completed" and event.actor != "driver":
        from kata_plugins.drive.gaps import resolve_passed

        with suppress(Blocked):  # It is out with a fleet, whose driver sees to this.
            resolve_passed(project, event.run_id, but=None)


@hookimpl
def kata_init(project: Project) -> Iterator[str]:
    from kata_plugins.drive.programs import describe_programs

    return describe_programs(project)


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
