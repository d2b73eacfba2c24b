"""What other plugins use to replay tasks, and to read the results of trials."""

from kata_plugins.trials.cache import result_files
from kata_plugins.trials.history import History
from kata_plugins.trials.method_files import json_bytes, method_files, trusted_plugins, write_files
from kata_plugins.trials.replay import Replayed, Replayer
from kata_plugins.trials.sides import Side
from kata_plugins.trials.tasks import Task

__all__ = [
    "History",
    "Replayed",
    "Replayer",
    "Side",
    "Task",
    "json_bytes",
    "method_files",
    "result_files",
    "trusted_plugins",
    "write_files",
]
