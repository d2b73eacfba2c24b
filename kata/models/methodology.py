"""What `kata init` installs, and what it was asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Methodology:
    """A folder of `stages/`, `flavors/`, `katas/` and `prompts/`, laid out as they are in `.kata/`.

    A `config.json` in it gives defaults for the project's config, such as stages of its own.
    """

    name: str
    path: Path
    description: str = ""
    #: By stage. They become `flavors.default` in the config.
    default_flavors: Mapping[str, str] = field(default_factory=dict)
    #: The kata whose stages a proposal's bet gets when nothing suggests others. By default it gets the usual four.
    default_kata: str | None = None
    #: A tar file of the folder as kata 0.1.0 installed it. `method upgrade` compares that time's projects with it.
    first_base: Path | None = None
    #: True if it is not one to choose, but a folder of `.md` pages that go in `.kata/skill/` beside any methodology.
    is_skill: bool = False


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    """What `kata init` was asked for."""

    methodology: str
    test_command: str | None = None
    #: The files that it has just added, by their paths in `.kata/`.
    created: tuple[str, ...] = ()
