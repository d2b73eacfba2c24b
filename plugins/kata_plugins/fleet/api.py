"""What a scheduler uses to have runs driven elsewhere. It needs no Temporal."""

from kata_plugins.fleet.loans import Loans

__all__ = ["Loans"]
