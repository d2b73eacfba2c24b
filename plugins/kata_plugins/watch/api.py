"""What a driver uses to watch its worker's attempts."""

from kata_plugins.watch.method_edits import require_method_unedited
from kata_plugins.watch.review import claim_run, watch_attempt

__all__ = ["claim_run", "require_method_unedited", "watch_attempt"]
