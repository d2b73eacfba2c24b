"""What a plugin gets to look at when it chooses a stage's flavors."""

from dataclasses import dataclass

from kata.models.base import StageName
from kata.models.definitions import Flavor, FlavorHint
from kata.models.run import Run


@dataclass(frozen=True, kw_only=True)
class SelectionContext:
    """What there is to go on when choosing a stage's flavors."""

    run: Run
    stage: StageName
    #: The stage's flavors, by name.
    available: list[Flavor]
    #: What the run's kata recommends for this stage.
    hint: FlavorHint | None
    #: The stage's entry in `flavors.default`, as the run's plan has it.
    default: str | None = None
