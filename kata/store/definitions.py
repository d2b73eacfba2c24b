"""Where steps, flavors, katas and prompts live, and how a name finds its file."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from kata.models.base import STAGES, StageName
from kata.models.config import not_a_stage
from kata.models.definitions import Flavor, Kata, Step
from kata.store.files import Files, damaged, read_text
from kata.store.paths import checked_name

D = TypeVar("D", Step, Flavor, Kata)
#: The folders that a methodology fills. Steps live in `stages/`, as they do in the original kata.
METHOD_FOLDERS = ("stages", "flavors", "katas", "prompts")


class DefinitionFiles:
    """Reads the method's files. A lookup returns None if there is no such file, and raises if it is broken."""

    def __init__(self, files: Files, stage_names: Callable[[], list[str]]) -> None:
        self._files = files
        self.stage_names = stage_names
        self.steps_dir, self.flavors_dir, self.katas_dir, _ = (files.kata_dir / name for name in METHOD_FOLDERS)

    def paths(self, folder: Path) -> list[Path]:
        return [folder / f"{name}.json" for name in self._files.names(folder, ".json")]

    def all_paths(self) -> list[Path]:
        return [path for folder in (self.steps_dir, self.flavors_dir, self.katas_dir) for path in self.paths(folder)]

    def read(self, path: Path) -> Step | Flavor | Kata:
        """Return the definition in one of `all_paths`."""
        if path.parent == self.steps_dir:
            return self.read_as(Step, path)
        return self.read_as(Flavor, path) if path.parent == self.flavors_dir else self.read_as(Kata, path)

    def read_as(self, model: type[D], path: Path) -> D:
        """Read a definition, and refuse a copied file that has kept its old name inside."""
        found = self._files.record(path, model, hand_written=True)
        self.check_stages(path, found)
        if isinstance(found, Step):
            expected = self.step_path(found.type, found.flavor).name
        elif isinstance(found, Flavor) and path.stem != found.name:
            expected = self.flavor_path(found.stage_category, found.name).name
        else:
            expected = f"{checked_name(found.name, model.__name__.lower())}.json"
        if path.name != expected:
            from unicodedata import normalize

            if normalize("NFC", path.name) != normalize("NFC", expected):
                raise damaged(path, f"by what it defines, it should be named {expected}")
        return found

    def check_stages(self, path: Path, definition: Step | Flavor | Kata) -> None:
        """Refuse a stage that the project does not have."""
        for key, name in _stages_named(definition):
            if name is not None and name not in STAGES and name not in self.stage_names():
                raise damaged(path, not_a_stage(key, name, self.stage_names()))

    def step_path(self, step_type: str, flavor: str | None = None) -> Path:
        suffix = f".{checked_name(flavor, 'flavor')}" if flavor else ""
        return self.steps_dir / f"{checked_name(step_type, 'step type')}{suffix}.json"

    def step(self, step_type: str) -> Step | None:
        path = self.step_path(step_type)
        return self.read_as(Step, path) if self._files.exists(path) else None

    def steps(self) -> list[Step]:
        return [self.read_as(Step, path) for path in self.paths(self.steps_dir)]

    def flavor_path(self, stage: StageName, name: str) -> Path:
        return self.flavors_dir / f"{stage}.{checked_name(name, 'flavor')}.json"

    def flavor_paths(self, stage: StageName, name: str) -> tuple[Path, Path]:
        """The two names that a flavor's file may have."""
        return self.flavor_path(stage, name), self.flavors_dir / f"{name}.json"

    def flavor(self, stage: StageName, name: str) -> Flavor | None:
        paths = self.flavor_paths(stage, name)
        found = [self.read_as(Flavor, path) for path in paths if self._files.exists(path)]
        matching = [flavor for flavor in found if (flavor.stage_category, flavor.name) == (stage, name)]
        if len(matching) > 1:
            raise damaged(paths[0], f"{paths[1].name} defines the same flavor; keep one of them")
        return matching[0] if matching else None

    def flavors(self, stage: StageName | None = None) -> list[Flavor]:
        stages = self.stage_names()
        others = tuple(f"{other}." for other in stages if stage not in (None, other))
        read = [self.read_as(Flavor, path) for path in self.paths(self.flavors_dir) if not path.stem.startswith(others)]
        keys = [(flavor.stage_category, flavor.name) for flavor in read]
        for key in keys:
            if keys.count(key) > 1:
                self.flavor(*key)  # Raises, naming both files.
        wanted = [flavor for flavor in read if stage in (None, flavor.stage_category)]
        return sorted(wanted, key=lambda flavor: (stages.index(flavor.stage_category), flavor.name))

    def kata(self, name: str) -> Kata | None:
        path = self.katas_dir / f"{checked_name(name, 'kata')}.json"
        return self.read_as(Kata, path) if self._files.exists(path) else None

    def kata_names(self) -> list[str]:
        return self._files.names(self.katas_dir, ".json")

    def beside_steps(self, stored_path: str) -> Path:
        """Return the file that a step points at, such as its prompt. Such a path starts from the folder of steps."""
        return self._files.safe(self.steps_dir / stored_path.replace("\\", "/"))

    def prompt(self, step: Step) -> str | None:
        path = self.beside_steps(step.prompt_template) if step.prompt_template else None
        return read_text(path) if path and self._files.exists(path) else None


def _stages_named(definition: Step | Flavor | Kata) -> list[tuple[str, str | None]]:
    """Each key that holds a stage's name, with that name."""
    if isinstance(definition, Kata):
        hinted = [("flavorHints", name) for name in definition.flavor_hints or ()]
        return [*(("stages", name) for name in definition.stages), *hinted]
    named = [("stageCategory", definition.stage_category)]
    if isinstance(definition, Step):
        for gate in filter(None, (definition.entry_gate, definition.exit_gate)):
            named += [("sourceStage", condition.source_stage) for condition in gate.conditions]
    return named
