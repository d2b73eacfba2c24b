"""Read an older run's state files, and fill in what they leave out."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kata import (
    FlavorState,
    KataError,
    RunFolder,
    StageState,
    Store,
    damaged,
    read_events,
    stable_id,
    to_json,
    warn,
)
from kata_plugins.migrate.run_file import read_run
from kata_plugins.processes.api import mask_secrets

Json = dict[str, Any]
FINISHED = ("completed", "skipped")


class StoredRun:
    """A run's state files as plain JSON. A file that can't be read raises a `DamagedFile` that names it."""

    def __init__(self, store: Store, folder: RunFolder, events: list[Json]) -> None:
        self.store = store
        self.folder = folder
        self.run: Json = to_json(read_run(store, folder, events))
        if self.run["id"] != folder.id or not self.run["stageSequence"]:
            raise damaged(folder.run_file, "`id` must be the folder's name, and `stageSequence` must hold a stage")
        self.stages: dict[str, Json] = {}
        #: By stage and name.
        self.flavors: dict[tuple[str, str], Json] = {}

    def read_stages(self) -> None:
        """Read each stage of the run, and each selected flavor that has a file."""
        for name in self.run["stageSequence"]:
            stage = self.stages[name] = self._stage(self.folder.folder(name) / "state.json", name)
            stage["selectedFlavors"] = list(dict.fromkeys(stage["selectedFlavors"]))
            self._add_gap_ids(stage["gaps"])
            for flavor in stage["selectedFlavors"]:
                self.read_flavor(name, flavor)

    def _stage(self, file: Path, name: str) -> Json:
        files = self.store.files
        stage = files.record(file, StageState) if files.exists(file) else StageState(category=name)
        if stage.category != name:
            raise damaged(file, f"`category` should be '{name}', not '{stage.category}'")
        # The decisions stay in their own log.
        fields: Json = to_json(stage.model_copy(update={"decisions": []}))
        return fields

    def read_flavor(self, stage: str, name: str) -> None:
        """Read a flavor's state, if it has a file."""
        file = self.folder.folder(stage, name) / "state.json"
        if self.store.files.exists(file):
            flavor = self.store.files.record(file, FlavorState)
            if (flavor.stage_category, flavor.name) != (stage, name):
                raise damaged(file, f"`name` and `stageCategory` should be '{name}' and '{stage}'")
            self.flavors[stage, name] = to_json(flavor)

    def earlier_approvals(self) -> list[Json]:
        """Return the approvals in the states that 0.2.0 set aside when it sent work back, oldest round first."""
        if self.run["round"] == 1:
            return []
        rounds = self.folder.path / "rounds"
        numbers = sorted((name for name in self.store.files.names(rounds) if name.isdecimal()), key=int)
        files = [file for number in numbers for file in sorted((rounds / number).glob("stages/*/state.json"))]
        stages = [self._stage(file, file.parent.name) for file in files]
        given = [gate | {"stage": stage["category"]} for stage in stages for gate in stage["approvedGates"]]
        return list({(gate["gateId"], gate["approvedAt"]): gate for gate in given}.values())

    def update_verdicts(self) -> None:
        """Mask the secrets in what 0.1.0's checks printed, and mark the failures that did not block as advisory."""
        steps = [step for flavor in self.flavors.values() for step in flavor["steps"]]
        for check in [step[side] for step in steps for side in ("entryCheck", "exitCheck") if side in step]:
            for verdict in check.get("conditions", ()):
                if verdict["status"] != "met" and check["passed"] and not check.get("forced"):
                    verdict["advisory"] = True
                if isinstance(output := verdict.get("facts", {}).get("outputTail"), str):
                    verdict["facts"]["outputTail"] = mask_secrets(output)

    def _add_gap_ids(self, gaps: list[Json]) -> None:
        """Give each gap the id that older releases showed for it. A repeat of the same words gets one of its own."""
        seen = set()
        for number, gap in enumerate(gaps):
            gap["id"] = gap.get("id") or stable_id(self.folder.id, gap["description"][:10_000])
            if gap["id"] in seen:
                gap["id"] = stable_id(gap["id"], str(number))
            seen.add(gap["id"])

    def add_missing_flavors(self, *, strict: bool) -> None:
        """Give a selected flavor that has no file the steps of its definition, or else the step of that name."""
        for stage, state in self.stages.items():
            for name in state["selectedFlavors"]:
                if (stage, name) not in self.flavors:
                    steps = self._defined_steps(stage, name, strict) or [{"type": name}]
                    steps = [step | {"status": "pending"} for step in steps]
                    self.flavors[stage, name] = {"name": name, "stageCategory": stage, "steps": steps}

    def name_steps(self, *, strict: bool) -> None:
        """Give the nth step of a type the name of the nth in the definition. The TypeScript kata stored none."""
        for (stage, name), flavor in self.flavors.items():
            if all(step.get("name") for step in flavor["steps"]):
                continue
            defined = self._defined_steps(stage, name, strict)
            for step in flavor["steps"]:
                if same := next((one for one in defined if one["type"] == step["type"]), None):
                    defined.remove(same)
                    step["name"] = step.get("name") or same["name"]

    def _defined_steps(self, stage: str, name: str, strict: bool) -> list[Json]:
        """Return the steps of a flavor's definition. A broken one is an error only with `strict`."""
        try:
            flavor = self.store.definitions.flavor(stage, name)
        except KataError:
            if strict:
                raise
            return []
        return [{"name": step.step_name, "type": step.step_type} for step in flavor.steps] if flavor else []

    def bypasses(self, of_events: list[Json]) -> list[Json]:
        """Return the bypasses in the run's log of them, and those that only an event has."""
        log, by_id = self.folder.bypass_log, {}
        for fields in read_events(self.store.files.safe(log)) if self.store.files.exists(log) else ():
            from kata import Bypass

            try:
                by_id[fields.get("id")] = to_json(Bypass.model_validate(fields))
            except ValidationError:
                warn(f"{log}: a line is not a valid bypass, and was skipped. Run `kata doctor`.")
        return list((by_id | {bypass.get("id"): bypass for bypass in of_events}).values())
