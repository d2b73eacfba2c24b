from .changes import (
    SAMPLE_SIZE as SAMPLE_SIZE,
    AppliedChange as AppliedChange,
    Edit as Edit,
    method_changes as method_changes,
)
from .effects import (
    effects_json as effects_json,
    follow_changes as follow_changes,
    with_present_effects as with_present_effects,
)
from .method import Method as Method
from .upgrade import FileUpgrade as FileUpgrade, Upgrade as Upgrade
