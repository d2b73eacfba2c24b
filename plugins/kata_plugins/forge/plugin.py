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


@hookimpl
def kata_secret_variables() -> list[str]:
    # Kata does not use the last two, but given one, `gh auth token` would print it for any host at all.
    of_gh = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    return [hookspecs.TOKEN_VARIABLE, *GITHUB.token_variables, *GITEA.token_variables, *of_gh]
