"""Refuse `--force` in every stage whose kind is build."""

from kata import Bypass, Config, hookimpl


@hookimpl
def kata_refuse_bypass(bypass: Bypass, config: Config) -> str | None:
    stage = bypass.stage_category
    if bypass.kind == "force" and config.stage_kind(stage) == "build":
        return f"The {stage} stage is build work, so its gates must really pass."
    return None
