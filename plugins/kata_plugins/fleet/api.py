"""What other plugins use to reach a fleet."""

from kata_plugins.fleet.connection import Connection
from kata_plugins.fleet.replays import FleetReplayer

__all__ = ["Connection", "FleetReplayer"]
