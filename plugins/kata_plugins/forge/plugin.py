"""Add the section `forge` to the config, and the kinds of forge that come with kata."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from pluggy import PluginManager

from kata import Model, hookimpl
from kata_plugins.forge import hookspecs
from kata_plugins.forge.hookspecs import ForgeKind
from kata_plugins.forge.settings import ForgeConfig

if TYPE_CHECKING:
    from kata_plugins.forge.base import Forge
    from kata_plugins.forge.connection import Connection


def _github_api(site: str) -> str:
    """GitHub's cloud has the API on a host of its own, and an Enterprise Server has it under a path."""
    is_cloud = site == "https://github.com" or site.endswith(".ghe.com")
    return site.replace("://", "://api.") if is_cloud else f"{site}/api/v3"


def _open_github(connection: Connection, repository: str) -> Forge:
    from kata_plugins.forge.github import GitHub

    return GitHub(connection, repository)


def _open_gitea(connection: Connection, repository: str) -> Forge:
    from kata_plugins.forge.gitea import Gitea

    return Gitea(connection, repository)


GITHUB = ForgeKind(
    name="github",
    api_url=_github_api,
    open=_open_github,
    token_variables=("GH_TOKEN", "GITHUB_TOKEN"),
    host_variable="GH_HOST",
    public_host="github.com",
    token_command=("gh", "auth", "token", "--hostname"),
)
GITEA = ForgeKind(
    name="gitea",
    api_url=lambda site: f"{site}/api/v1",
    open=_open_gitea,
    token_variables=("GITEA_TOKEN",),
    host_variable="GITEA_HOST",
)


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@hookimpl
def kata_config_sections() -> dict[str, type[Model]]:
    return {"forge": ForgeConfig}


@hookimpl
def kata_forges() -> list[ForgeKind]:
    return [GITHUB, GITEA, replace(GITEA, name="forgejo")]


@hookimpl
def kata_secret_variables() -> list[str]:
    # Kata does not use the last two, but given one, `gh auth token` would print it for any host at all.
    of_gh = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    return [hookspecs.TOKEN_VARIABLE, *GITHUB.token_variables, *GITEA.token_variables, *of_gh]
