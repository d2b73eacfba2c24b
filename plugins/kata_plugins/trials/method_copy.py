"""Have an agent edit a copy of the method.

The copy lies in a throwaway project, whose one step is driven as any other. Its gate is that the change would apply.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

from kata import (
    BudgetStatus,
    Condition,
    Flavor,
    KataError,
    MethodChange,
    Project,
    Step,
    Verdict,
    hookimpl,
    read_json,
    read_text,
)
from kata_plugins.drive.api import DriveOptions, drive_to_the_end
from kata_plugins.trials.method_files import write_files

_SOUND = "method-is-sound"
_CONFIG = "config.json"
_TASK = """\
# Change the method

{{betPrompt}}

The current folder is a copy of the method by which agents work on a project.

- `prompts/` has what each step's worker is told, and `stages/` each step's gates and artifacts.
- `flavors/` lists the steps of each way to do a stage, and `katas/` the stages of each kind of bet.
- `config.json` has the settings. `project.checks` names commands that every build must pass.

Make the smallest edit to these files that keeps this problem from coming back in other bets. Don't fix the product.
Prefer a sentence in the prompt of the step where it arose, or a check, to a new step. Weaken no gate.
A person will read your diff, and decide.
"""


class MethodCopy:
    """A copy of the method's files in a new folder. It is also the plugin that checks the edits to them."""

    def __init__(self, project: Project, start: Mapping[str, str] | None = None) -> None:
        """`start` has texts to begin with in place of the method's own."""
        self.folder = Path(mkdtemp(prefix="kata-draft-")).resolve()
        self._method = project.method
        self._texts = project.method.texts()
        self._config_file = project.kata_dir / _CONFIG
        self._settings = self._present_settings()
        texts = {**self._texts, **(start or {}), _CONFIG: json.dumps(self._settings, indent=2) + "\n"}
        write_files(self.folder, {name: text.encode() for name, text in texts.items()})

    def _present_settings(self) -> Any:
        return read_json(self._config_file) if self._config_file.exists() else {}

    def change(self) -> MethodChange:
        folders = {"prompts", "stages", "flavors", "katas"}
        files = [file for name in sorted(folders) for file in sorted((self.folder / name).rglob("[!.]*"))]
        if links := [file for file in [*files, self.folder / _CONFIG] if file.resolve() != file]:
            raise KataError(f"{links[0]} is a link.", "Write the text itself.")
        texts = {file.relative_to(self.folder).as_posix(): read_text(file) for file in files if file.is_file()}
        before, after = dict(flatten(self._settings)), dict(flatten(read_json(self.folder / _CONFIG)))
        changed, settings = _differences(self._texts, texts), _differences(before, after)
        edited_meanwhile = _differences(self._texts, self._method.texts())
        edited_meanwhile |= _differences(before, dict(flatten(self._present_settings())))
        if edited := [name for name in [*changed, *settings] if name in edited_meanwhile]:
            raise KataError(f"The project's own {edited[0]} was edited after the draft began.", "Draft again.")
        return MethodChange.build(files=changed, config=settings)

    @hookimpl
    def kata_check_condition(self, condition: Condition, dry: bool) -> Verdict | None:
        if condition.type != _SOUND:
            return None
        try:
            self._method.check(self.change())
        except KataError as error:
            return Verdict(status="unmet", detail=error.message)
        return Verdict(status="met")


def flatten(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting with its dotted name. An object with a dot in a key stays whole, as no name reaches in."""
    if not isinstance(value, dict) or (name and any("." in key for key in value)):
        yield name, value
        return
    for key, inner in value.items():
        yield from flatten(inner, f"{name}.{key}" if name else key)


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that changed, with None for each that was removed."""
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


def have_agent_edit(
    copy: MethodCopy, problem: str, options: DriveOptions, limits: Mapping[str, Any]
) -> tuple[MethodChange, BudgetStatus]:
    """Return the agent's change, and what it spent. `limits` are the sandbox's settings."""
    scratch, _ = Project.init(copy.folder, test_command="true", plugins={"kata-draft": copy})
    scratch.configure({"execution": dict(limits), "flavors": {"default": {"plan": "draft"}}})
    # A person judges the whole draft, so no decision in it waits for one.
    scratch.configure({"execution": {"confidenceThreshold": 0}})
    scratch.configure({"plugins": {"disabled": ["kata-notify"]}})
    gate = {"conditions": [{"type": _SOUND, "description": "The method is changed, and still valid"}]}
    scratch.definitions.add_step(Step.build(type="change-method", description=_TASK, exit_gate=gate))
    steps = [{"stepName": "change-method", "stepType": "change-method"}]
    scratch.definitions.add_flavor(
        Flavor.build(
            name="draft", stage_category="plan", steps=steps, synthesis_artifact="none", synthesis_required=False
        )
    )
    cycle = scratch.cycles.new()
    scratch.cycles.add_bet(cycle.id, problem, stages=["plan"])
    run_id = scratch.cycles.start(cycle.id).runs[0].run_id
    try:
        drive_to_the_end(scratch, [run_id], replace(options, in_place=True))
    except KataError as error:
        results: Any = error.details.get("runs", ())
        lines = ("".join(result.message for result in results) or error.message).splitlines()
        # A command that names the throwaway run would not find it.
        why = "\n".join(line for line in lines if not ("kata " in line and run_id[:8] in line))
        hint = f"\nThe agent's copy and its logs are in {copy.folder}."
        raise type(error)(f"No change was drafted. {why}", hint, code=error.code) from None
    change, spent = copy.change(), scratch.cycles.status(cycle.id).status
    rmtree(copy.folder, ignore_errors=True)
    return change, spent
