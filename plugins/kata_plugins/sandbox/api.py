"""What other plugins use to confine a program."""

from kata_plugins.sandbox.bubblewrap import Sandbox
from kata_plugins.sandbox.git_hooks import confined_hooks
from kata_plugins.sandbox.links import remove_links
from kata_plugins.sandbox.runs import confine, sandbox_of, sandbox_settings, warn_of_missing_paths

__all__ = [
    "Sandbox",
    "confine",
    "confined_hooks",
    "remove_links",
    "sandbox_of",
    "sandbox_settings",
    "warn_of_missing_paths",
]
