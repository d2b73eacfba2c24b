"""Settle which flavors a stage runs."""

from dataclasses import dataclass

from kata.engine.workspace import Workspace
from kata.errors import InvalidInput, NotFound, unknown
from kata.host.results import bad_result
from kata.models.base import StageCategory
from kata.models.definitions import Flavor, FlavorHint
from kata.models.frozen import frozen
from kata.models.run import Run


@dataclass(frozen=True, kw_only=True)
class SelectionContext:
    """What there is to go on when choosing a stage's flavors."""

    run: Run
    stage: StageCategory
    #: The stage's flavors, by name.
    available: list[Flavor]
    #: What the run's kata recommends for this stage.
    hint: FlavorHint | None


def select_flavors(workspace: Workspace, run: Run, stage: StageCategory, named: list[str]) -> list[Flavor]:
    """The `named` flavors, or else those that a plugin chooses. The run's kata may restrict either."""
    definitions = workspace.store.definitions
    kata = definitions.kata(run.kata_pattern) if run.kata_pattern else None
    hint = (kata.flavor_hints or {}).get(stage) if kata else None
    if not named:
        available = frozen(definitions.flavors(stage))
        context = SelectionContext(run=frozen(run), stage=stage, available=available, hint=frozen(hint))
        answer = workspace.host.first("kata_select_flavors", _names, context=context)
        if answer is None:
            raise NotFound(f"No flavor was chosen for the {stage} stage.", "Name one with --flavor, or define one.")
        named = answer.value
    chosen = []
    for name in dict.fromkeys(named):
        if (flavor := definitions.flavor(stage, name)) is None:
            raise unknown(f"{stage} flavor", name, (known.name for known in definitions.flavors(stage)))
        if hint and hint.strategy == "restrict" and name not in hint.recommended:
            allowed = ", ".join(hint.recommended)
            raise InvalidInput(f"Kata {run.kata_pattern} does not allow flavor {name}.", f"Choose from: {allowed}.")
        chosen.append(flavor)
    return chosen


def _names(result: object) -> list[str]:
    if not (isinstance(result, list | tuple) and result and all(isinstance(name, str) for name in result)):
        raise bad_result(result, "a list of flavor names, or None")
    return list(result)
