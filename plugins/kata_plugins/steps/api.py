"""The words in which a worker is told what its work came back for."""

from kata_plugins.steps.feedback import LONGEST_REASON
from kata_plugins.steps.pull_feedback import worded_feedback

__all__ = ["LONGEST_REASON", "worded_feedback"]
