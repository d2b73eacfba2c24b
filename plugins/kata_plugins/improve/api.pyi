from .changes import AppliedChange as AppliedChange, Edit as Edit, method_changes as method_changes
from .method import Method as Method
from .upgrade import FileUpgrade as FileUpgrade, Upgrade as Upgrade
