"""`kata proposal draft`: have an agent write a proposal's change, in a scratch copy of the method.

The copy lies in a throwaway project, whose one step is driven as any other. Its gate is that the change would apply.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

import click

from kata import (
    Condition,
    Flavor,
    Invocation,
    KataError,
    MethodChange,
    Project,
    Proposal,
    Step,
    Verdict,
    hookimpl,
    read_json,
    read_text,
    to_json,
)
from kata_plugins.driver.commands import drive_options, drive_to_the_end
from kata_plugins.driver.flags import worker_options

_SOUND = "method-is-sound"
_CONFIG = "config.json"
_TASK = """\
# Change the method

{{betPrompt}}

The current folder is a copy of the method by which agents work on the project in %s, which you may read but not change.

- `prompts/` has what each step's worker is told, and `stages/` each step's gates and artifacts.
- `flavors/` lists the steps of each way to do a stage, and `katas/` the stages of each kind of bet.
- `config.json` has the settings. `project.checks` names commands that every build must pass.

Make the smallest edit to these files that keeps this problem from coming back in other bets. Don't fix the product.
Prefer a sentence in the prompt of the step where it arose, or a check, to a new step. Weaken no gate.
A person will read your diff, and decide.
"""


@click.command()
@click.argument("proposal", metavar="ID")
@worker_options
@click.pass_obj
def draft(kata: Invocation, /, proposal: str, **flags: Any) -> None:
    """Have an agent write a proposal's change to the method, for you to read and apply."""
    project = kata.project
    found = project.proposals.get(proposal)
    if found.change_id:
        raise KataError("That proposal is applied.", f"Undo it first: kata method revert {found.change_id[:8]}")
    options = drive_options(project, **flags, say=kata.note)
    copy = _Copy(project)
    scratch, run_id = _scratch_project(project, found, copy)
    try:
        drive_to_the_end(scratch, [run_id], options)
    except KataError as error:
        results: Any = error.details.get("runs", ())
        # Its hints are for a run that the user can't reach.
        why = "".join(result.message for result in results) or error.message
        hint = f"\nThe agent's copy and its logs are in {copy.folder}."
        raise type(error)(f"No change was drafted. {why}", hint, code=error.code) from None
    change = copy.change()
    found = project.method.attach(found.id, change)
    rmtree(copy.folder, ignore_errors=True)
    diff = project.method.diff(change)
    kata.reply({**to_json(found), "diff": diff}, f"{diff}\n\nTo make it: kata proposal apply {found.id[:8]}")


class _Copy:
    """The method's files in a new folder. It is also the plugin that judges the edits to them."""

    def __init__(self, project: Project) -> None:
        self.folder = Path(mkdtemp(prefix="kata-draft-")).resolve()
        self._method = project.method
        self._texts = project.method.texts()
        self._config_file = project.kata_dir / _CONFIG
        self._settings = self._present_settings()
        for name, text in {**self._texts, _CONFIG: json.dumps(self._settings, indent=2) + "\n"}.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8", newline="")

    def _present_settings(self) -> Any:
        return read_json(self._config_file) if self._config_file.exists() else {}

    def change(self) -> MethodChange:
        folders = {"prompts", "stages", "flavors", "katas"}
        files = [file for name in sorted(folders) for file in sorted((self.folder / name).rglob("[!.]*"))]
        if links := [file for file in [*files, self.folder / _CONFIG] if file.resolve() != file]:
            raise KataError(f"{links[0]} is a link.", "Write the text itself.")
        texts = {file.relative_to(self.folder).as_posix(): read_text(file) for file in files if file.is_file()}
        before, after = dict(_dotted(self._settings)), dict(_dotted(read_json(self.folder / _CONFIG)))
        changed, settings = _differences(self._texts, texts), _differences(before, after)
        edited_meanwhile = _differences(self._texts, self._method.texts())
        edited_meanwhile |= _differences(before, dict(_dotted(self._present_settings())))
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


def _dotted(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """An object with a dot in a key stays whole, since a dotted name could not reach into it."""
    if not isinstance(value, dict) or (name and any("." in key for key in value)):
        yield name, value
        return
    for key, inner in value.items():
        yield from _dotted(inner, f"{name}.{key}" if name else key)


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """None for what is gone."""
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


def _scratch_project(project: Project, proposal: Proposal, copy: _Copy) -> tuple[Project, str]:
    scratch, _ = Project.init(copy.folder, test_command="true", plugins={"kata-draft": copy})
    execution = to_json(project.config.execution)
    paths = {
        str(project.kata_dir.parent / Path(path).expanduser()): how for path, how in execution["sandboxPaths"].items()
    }
    scratch.configure(
        {
            "execution": {"sandbox": execution["sandbox"], "sandboxPaths": paths},
            "flavors": {"default": {"plan": "draft"}},
        }
    )
    gate = {"conditions": [{"type": _SOUND, "description": "The method is changed, and still valid"}]}
    task = _TASK % project.work_dir
    scratch.definitions.add_step(Step.build(type="change-method", description=task, exit_gate=gate))
    steps = [{"stepName": "change-method", "stepType": "change-method"}]
    scratch.definitions.add_flavor(
        Flavor.build(
            name="draft", stage_category="plan", steps=steps, synthesis_artifact="none", synthesis_required=False
        )
    )
    evidence = "\n".join(f"- {item.text}" for item in proposal.evidence)
    cycle = scratch.cycles.new()
    scratch.cycles.add_bet(cycle.id, proposal.label, body=f"{proposal.rationale}\n\n{evidence}", stages=["plan"])
    return scratch, scratch.cycles.start(cycle.id).runs[0].run_id
