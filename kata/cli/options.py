"""Arguments and options that several commands share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

from kata.errors import KataError

F = TypeVar("F", bound=Callable[..., Any])


class _Share(click.ParamType):  # type: ignore[type-arg]
    """A number from 0 to `whole`, which may also be written as a percentage."""

    name = "number"

    def __init__(self, whole: int) -> None:
        self._whole = whole

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            # Shifting the exponent is exact, where dividing by 100 is not.
            number = float(
                f"{text[:-1].strip()}e-2" if text.endswith("%") and self._whole == 1 else text.removesuffix("%")
            )
        except ValueError:
            number = math.nan
        if not 0 <= number <= self._whole:
            self.fail(f"{text!r} is not a number from 0 to {self._whole}, or from 0% to 100%.", param, ctx)
        return number


class Word(click.Choice[str]):
    """One of a few words, in any letter case and with any spaces round it."""

    def __init__(self, *choices: str) -> None:
        super().__init__(choices, case_sensitive=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(str(value).strip(), param, ctx)


def complete_stage(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from kata.models.base import STAGES
    from kata.project import Project

    try:
        stages = Project().config.stage_names
    except KataError:
        stages = list(STAGES)
    return [stage for stage in stages if stage.startswith(typed)]


CONFIDENCE = _Share(1)
PERCENT = _Share(100)
SEVERITY = Word("low", "medium", "high")

run_argument = click.argument("run")
stage_option = click.option("--stage", shell_complete=complete_stage, help="Default: the current stage.")
flavor_option = click.option("--flavor", help="Default: the flavor being worked on, if there is only one.")
step_option = click.option("--step", help="A step's name, type or number. Default: the current step.")
agent_option = click.option("--agent", "--kataka", help="Who is recording it.")
reason_option = click.option("--reason", required=True, help="Why. It is kept for the cooldown.")


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


place_options = together(run_argument, stage_option, flavor_option, step_option)
scope_options = together(click.option("--run", help="Only this run."), click.option("--cycle", help="Only this cycle."))
definition_file_options = together(
    click.option("--from-file", "file", required=True, type=click.Path(), help="A JSON file that defines it."),
    click.option("--replace", is_flag=True, help="Overwrite a definition of the same name."),
)
