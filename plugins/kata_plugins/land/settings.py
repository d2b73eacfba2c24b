"""The settings under `landing` in `.kata/config.json`."""

from typing import Literal, cast

from pydantic import Field

from kata import Config, Model, Run, hookimpl


class LandingConfig(Model):
    """How a completed run's work reaches its target."""

    __guarded_keys__ = ("via",)

    via: Literal["merge", "pr"] = Field(default="merge", description="By a local merge, or by a pull request.")


@hookimpl
def kata_config_sections() -> dict[str, type[Model]]:
    return {"landing": LandingConfig}


def wants_request(config: Config, flag: bool | None, run: Run | None = None) -> bool:
    """Return whether work goes through a pull request. `flag` is `--pr` or `--no-pr`, if one was given."""
    if flag is not None:
        return flag
    return bool(run and run.target) or cast(LandingConfig, dict(config)["landing"]).via == "pr"
