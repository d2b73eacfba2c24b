"""`kata schema`."""

import click

from kata import Config, Flavor, Invocation, Kata, Model, Project, Step, config_model
from kata_plugins.commands.api import Word

_MODELS: dict[str, type[Model]] = {"config": config_model(), "step": Step, "flavor": Flavor, "kata": Kata}


@click.command()
@click.argument("name", type=Word(*_MODELS))
@click.pass_obj
def schema(kata: Invocation, name: str) -> None:
    """Print the JSON Schema of a hand-written file. An editor can use it for completion."""
    document = _MODELS[name].model_json_schema()
    if name != "config":  # That may name a stage which it is just adding.
        _allow_only(Project.around(kata.cwd).config.stage_names, document)
    kata.emit({"$schema": "https://json-schema.org/draft/2020-12/schema", **document})


def _allow_only(stages: list[str], part: object) -> None:
    """Wherever a part of a schema stands for a stage's name, list the project's stages."""
    if isinstance(part, dict):
        if part.get("examples") == Config().stage_names:
            part["enum"] = stages
        part = list(part.values())
    for inner in part if isinstance(part, list) else ():
        _allow_only(stages, inner)
