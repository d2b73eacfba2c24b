"""Add the section `forge` to the config."""

from kata import Model, hookimpl
from kata_plugins.forge.settings import ForgeConfig


@hookimpl
def kata_config_sections() -> dict[str, type[Model]]:
    return {"forge": ForgeConfig}
