"""The fleet's hooks. Every drive loads this module, so it imports Temporal only when a fleet is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kata import Project, hookimpl
from kata_plugins.drive.hookspecs import Scheduler

if TYPE_CHECKING:
    from kata_plugins.trials.api import Replayer


@hookimpl
def kata_scheduler(project: Project, options: Mapping[str, Any]) -> Scheduler | None:
    """Hand the runs of `cycle drive --fleet` to the fleet's workers."""
    if not options["fleet"]:
        return None
    from kata_plugins.fleet.coordinator import Coordinator

    return Coordinator(project, **options).scheduler()


@hookimpl
def kata_fleet_replayer(local: Replayer, options: Mapping[str, Any]) -> Replayer:
    """Hand the replays of `method trial --fleet` to the fleet's workers."""
    from kata_plugins.fleet.connection import Connection
    from kata_plugins.fleet.replays import FleetReplayer

    connection = Connection(local.project, **options)
    return FleetReplayer(local.project, local.history, local.flags, local.kata, local.is_sandboxed, connection)
