"""What other plugins may use to read or change the method."""

from kata_plugins.improve.log import method_changes
from kata_plugins.improve.method import Method
from kata_plugins.improve.models import AppliedChange, Edit, FileUpgrade, Upgrade

__all__ = ["AppliedChange", "Edit", "FileUpgrade", "Method", "Upgrade", "method_changes"]
