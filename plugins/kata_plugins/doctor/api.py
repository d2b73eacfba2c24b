"""What other plugins use to examine a project, or to add a check."""

from kata_plugins.doctor.examination import examine
from kata_plugins.doctor.findings import Checkup, Finding, Problem

__all__ = ["Checkup", "Finding", "Problem", "examine"]
