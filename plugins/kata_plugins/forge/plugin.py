"""Add the section `forge` to the config, and the kinds of forge that come with kata."""

from dataclasses import replace

from pluggy import PluginManager

from kata import Model, hookimpl
from kata_plugins.forge import hookspecs
from kata_plugins.forge.kinds import GITEA, GITHUB
from kata_plugins.forge.settings import ForgeConfig


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@hookimpl
def kata_config_sections() -> dict[str, type[Model]]:
    return {"forge": ForgeConfig}


@hookimpl
def kata_forges() -> list[hookspecs.ForgeKind]:
    return [GITHUB, GITEA, replace(GITEA, name="forgejo")]
