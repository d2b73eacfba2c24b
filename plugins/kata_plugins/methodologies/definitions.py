"""`project.definitions`: the project's steps, flavors and katas."""

from pathlib import Path
from typing import TypeVar

from kata import (
    Contribution,
    Flavor,
    InvalidInput,
    Kata,
    KataError,
    Model,
    Project,
    Resources,
    StageName,
    Step,
    Validation,
    read_record,
    unknown,
)
from kata_plugins.methodologies.validation import validate_flavor

D = TypeVar("D", Step, Flavor)


class ResourceOrigin(Model):
    """Where a tool, an agent or a skill was offered, and whether another of its name won."""

    kind: str
    name: str
    origin: str
    #: The step, flavor or plugin that offered it.
    source: str
    shadowed: bool


class FlavorResources(Model):
    """A flavor's resources, and where each came from."""

    merged_resources: Resources
    resource_origins: list[ResourceOrigin]


class Definitions:
    """The project's steps, flavors and katas."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store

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
        return files.read_as(Step, path)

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
        return [files.read_as(Kata, path) for path in files.paths(files.katas_dir)]

    def validate(self, flavor: Flavor) -> Validation:
        """Whether a flavor can be carried out as it is written."""
        return validate_flavor(self._project, flavor)

    def resources(self, flavor: Flavor) -> FlavorResources:
        """Return a flavor's merged resources, with where each offer came from and whether it lost."""
        offers, merged = self._project.steps.resources(flavor)
        return FlavorResources(merged_resources=merged, resource_origins=_origins(offers, merged))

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
            source = self._project.cwd / definition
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


def _origins(offers: list[Contribution], merged: Resources) -> list[ResourceOrigin]:
    origins = []
    for kind in Resources.model_fields:
        winners = list(getattr(merged, kind))
        for offer in sorted(offers, key=lambda offer: offer.origin == "plugin"):
            for item in getattr(offer.resources, kind):
                won = item in winners
                if won:
                    winners.remove(item)
                origins.append(
                    ResourceOrigin(kind=kind, name=item.name, origin=offer.origin, source=offer.name, shadowed=not won)
                )
    return origins
