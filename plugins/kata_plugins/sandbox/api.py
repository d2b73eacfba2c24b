"""What other plugins use to confine a program."""

from kata import Sandbox
from kata_plugins.sandbox.links import remove_links
from kata_plugins.sandbox.settings import sandbox_settings, warn_of_missing_paths

__all__ = ["Sandbox", "remove_links", "sandbox_settings", "warn_of_missing_paths"]
