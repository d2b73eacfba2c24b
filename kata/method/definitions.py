"""`project.definitions`: the project's steps, flavors and katas."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from kata.errors import InvalidInput, KataError, unknown
from kata.method.resources import gather
from kata.method.validation import TriedMethod, tried_out, validate_flavor
from kata.models.base import StageName
from kata.models.config import Config
from kata.models.definitions import Flavor, Kata, Step, Validation
from kata.models.resources import Contribution, Resources
from kata.store.files import read_record
from kata.workspace import ProjectAPI

D = TypeVar("D", Step, Flavor)


class Definitions(ProjectAPI):
    """The project's steps, flavors and katas."""

    def files(self) -> list[Path]:
        """The file of every step, flavor and kata, whether or not it can be read."""
        return self._store.definitions.all_paths()

    def read(self, file: Path) -> Step | Flavor | Kata:
        """What one of `files()` defines. Raises `DamagedFile` for a broken one."""
        return self._store.definitions.read(file)

    def prompt(self, step: Step) -> str | None:
        """The text of a step's prompt file. None if it names none, or the file is missing."""
        return self._store.definitions.prompt(step)

    def steps(self) -> list[Step]:
        """Every step."""
        return self._store.definitions.steps()

    def step(self, step_type: str, *, flavor: str | None = None) -> Step:
        """A step by its type. `flavor` picks a variant of it, as the original kata stores them."""
        files = self._store.definitions
        path = files.step_path(step_type.strip(), flavor)
        if not self._store.files.exists(path):
            raise unknown("step", path.stem, (known.stem for known in files.paths(files.steps_dir)))
        return files.read_step(path)

    def flavors(self, *, stage: str | None = None) -> list[Flavor]:
        """The flavors of one stage, or of all."""
        return self._store.definitions.flavors(self._stage(stage) if stage else None)

    def flavor(self, name: str, *, stage: str | None = None) -> Flavor:
        """A flavor by its name. `stage` is needed only if several stages have one of that name."""
        stages = [self._stage(stage)] if stage else self._store.definitions.stage_names()
        found = [flavor for one in stages if (flavor := self._store.definitions.flavor(one, name.strip()))]
        if not found:
            raise unknown("flavor", name, (known.name for known in self.flavors(stage=stage)))
        if len(found) > 1:
            hint = f"Give --stage: {', '.join(flavor.stage_category for flavor in found)}."
            raise InvalidInput(f"More than one stage has a flavor '{name}'.", hint, code="ambiguous")
        return found[0]

    def katas(self) -> list[Kata]:
        """Every kata."""
        files = self._store.definitions
        return [files.read_kata(path) for path in files.paths(files.katas_dir)]

    def validate(self, flavor: Flavor) -> Validation:
        """Whether a flavor can be carried out as it is written."""
        return validate_flavor(self._workspace, flavor)

    def resources(self, flavor: Flavor) -> tuple[list[Contribution], Resources]:
        """Return the resources that are offered for a flavor, and the set that they are merged into."""
        return gather(self._workspace, flavor, None)

    def try_out(
        self, texts: Mapping[str, str], config: Config, *, shown_as: Path
    ) -> AbstractContextManager[TriedMethod]:
        """Read these texts, by their paths in `.kata/`, as a temporary method. Gives its files and their faults.

        The faults name the folder `shown_as`.
        """
        return tried_out(self._workspace, texts, config, shown_as=shown_as)

    def add_step(self, step: Step | Path, *, replace: bool = False) -> Step:
        """Add a step, given as a record or as a JSON file."""
        step = self._given(step, Step)
        return self._add(step, self._store.definitions.step_path(step.type, step.flavor), replace)

    def add_flavor(self, flavor: Flavor | Path, *, replace: bool = False) -> Flavor:
        """Add a flavor, given as a record or as a JSON file. Its steps may be added later."""
        flavor = self._given(flavor, Flavor)
        files = self._store.definitions
        path, short = files.flavor_paths(flavor.stage_category, flavor.name)
        if not path.exists() and files.flavor(flavor.stage_category, flavor.name):
            path = short
        for ref in flavor.steps:
            files.step_path(ref.step_type)  # Refuses a type that could never be a file.
        return self._add(flavor, path, replace)

    def _given(self, definition: D | Path, model: type[D]) -> D:
        source = self._store.path
        if isinstance(definition, Path):
            source = self._workspace.cwd / definition
            definition = read_record(source, model, hand_written=True)
        self._store.definitions.check_stages(source, definition)
        return definition

    def _add(self, definition: D, path: Path, replace: bool) -> D:
        with self._store.change() as change:
            if self._store.files.exists(path) and not replace:
                if self._store.files.record(path, type(definition)) == definition:
                    return definition
                raise KataError(f"{path} already exists.", "Edit it, or add --replace.", code="exists")
            change.write(path, definition)
        return definition

    def _stage(self, given: str) -> StageName:
        name, known = given.strip().lower(), self._store.definitions.stage_names()
        if name not in known:
            raise unknown("stage", given, known)
        return name
