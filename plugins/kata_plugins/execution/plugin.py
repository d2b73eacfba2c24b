"""Add the section `execution` to the config."""

from kata import Model, hookimpl
from kata_plugins.execution.api import ExecutionConfig


@hookimpl
def kata_config_sections() -> dict[str, type[Model]]:
    return {"execution": ExecutionConfig}
