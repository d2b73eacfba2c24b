"""What a driver uses to watch its worker's attempts."""

from kata_plugins.watch import METHOD_EDITED
from kata_plugins.watch.method_edits import EditedFile, edited_files, require_method_unedited
from kata_plugins.watch.review import claim_run, watch_attempt

__all__ = ["METHOD_EDITED", "EditedFile", "claim_run", "edited_files", "require_method_unedited", "watch_attempt"]
