"""The words in which a worker is told what its work came back for."""

from kata_plugins.steps.feedback import LONGEST_REASON

__all__ = ["LONGEST_REASON"]
