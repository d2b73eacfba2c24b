"""Declare the hook that adds test runners."""

from pluggy import PluginManager

from kata import hookimpl
from kata_plugins.proof import hookspecs


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
