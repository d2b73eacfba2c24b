"""What other plugins use to land a run."""

from kata_plugins.land.checkout import MainCheckout
from kata_plugins.land.merge import Landed, land

__all__ = ["Landed", "MainCheckout", "land"]
