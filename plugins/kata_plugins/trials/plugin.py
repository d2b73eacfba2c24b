"""Declare the hook of the trials."""

from pluggy import PluginManager

from kata import hookimpl
from kata_plugins.trials import hookspecs


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
