"""The settings under `forge` in `.kata/config.json`. The forge's address is never one of them."""

from typing import cast

from pydantic import Field

from kata import Config, Model, Seconds, Text


class ForgeConfig(Model):
    """What kind of forge hosts the git remote, and whom kata listens to there."""

    __guarded_keys__ = ("kind", "bots")

    kind: Text | None = Field(default=None, description="The kind of a self-hosted forge, such as github or gitea.")
    bots: list[Text] = Field(default=[], description="Accounts without write access whose comments the worker gets.")
    poll_seconds: Seconds = Field(default=60, description="Seconds between two checks of a pull request, with --watch.")


def forge_settings(config: Config) -> ForgeConfig:
    """Return `config.forge` with its type, which the core's `Config` does not declare."""
    return cast(ForgeConfig, dict(config)["forge"])
