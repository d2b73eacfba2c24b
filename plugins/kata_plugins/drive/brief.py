"""Write the prompt that the driver gives a worker, and work out the least that the worker must be permitted."""

import re
from dataclasses import dataclass

from kata import Manifest, Project, title_of
from kata_plugins.executors.api import Grants

_RECORDING_COMMANDS = ("kata decision record", "kata gap record", "kata ask")
#: The prompts tell a worker to look at the change with these, and not every program permits them by itself.
_READING_COMMANDS = ("git status", "git diff", "git log", "git show")
#: Some programs have no tool of their own that deletes or renames a file.
_EDITING_COMMANDS = ("git mv", "git rm")


@dataclass(frozen=True)
class Brief:
    #: The parts of the prompt. Each but the first begins with a heading.
    sections: list[str]
    #: Why the last attempt failed, if it did.
    feedback: str | None

    @property
    def whole(self) -> str:
        return self._with_feedback(self.sections)

    def follow_up(self, unseen: list[str]) -> str:
        """Return the message for a conversation that has seen every section but these."""
        return self._with_feedback(["Go on with the same work. What you were told before still holds.", *unseen])

    def _with_feedback(self, sections: list[str]) -> str:
        failure = ["## The Last Attempt Failed", self.feedback] if self.feedback else []
        return "\n\n".join([*sections, *failure]) + "\n"


def brief(manifest: Manifest, grants: Grants, notes: dict[str, str], feedback: str | None) -> Brief:
    """Return the prompt for an attempt. `notes` are further sections by their headings, and may be empty."""
    gates = (manifest.gates or {}).get("exit", [])
    conditions = [f"- {condition}" for gate in gates if gate.required for condition in gate.conditions]
    # A bet may be a whole issue, so it is not repeated if the step's prompt has it.
    bet = manifest.bet_prompt or ""
    if bet.strip() in (manifest.prompt or ""):
        bet = title_of(bet)
    parts = [
        manifest.prompt or "",
        "## How This Work Ends",
        f"You are doing `{manifest.step}` for this task: {bet}\n"
        f"Work in the current folder. Files that you leave in {manifest.output_dir} are stored with the run, "
        "under their names. When you stop, kata checks the work itself; don't complete, force, skip or approve "
        "anything, don't edit .kata/, and don't commit.",
        _how_to_record(manifest.run_id),
        _what_is_permitted(grants),
        *(["It will check:\n" + "\n".join(conditions)] if conditions else []),
        *(f"## {heading}\n\n{text}" for heading, text in notes.items() if text),
    ]
    return Brief(re.split(r"\n\n(?=## )", "\n\n".join(part for part in parts if part)), feedback)


def _what_is_permitted(grants: Grants) -> str:
    commands = ", ".join(f"`{command}`" for command in grants.commands)
    edits = "" if grants.edits else " Change no file outside the output folder."
    return f"These commands are permitted, each on its own and with any further arguments: {commands}.{edits}"


def _how_to_record(run: str) -> str:
    return (
        "Record each choice that matters, and each gap (something that these instructions did not cover):\n"
        f"- `kata decision record {run} --type KIND --selected 'CHOICE' --confidence 0.8 --reasoning 'WHY'`\n"
        f"- `kata gap record {run} 'TEXT' --severity low` (or medium, or high). "
        "Add `--kind defect` for a fault in the product that you leave unfixed.\n\n"
        f"If you need a person's answer, or the task can't be done honestly, run `kata ask {run} 'TEXT'` "
        "and stop. That is no failure, and it is always better than weakening a test or a check.\n\n"
        'If your shell does not find `kata`, write `"$KATA_BIN"` in its place.'
    )


def grants_for(project: Project, manifest: Manifest) -> Grants:
    """Grant the commands that the step will be checked with, and edits unless the step only reads."""
    folder = project.runs.folder(manifest.run_id)
    settings = folder.plan() or project.config.project
    conditions = [one for gate in (manifest.gates or {}).get("exit", []) for one in gate.conditions]
    commands = [settings.test_command, *settings.checks.values(), *(one.command for one in conditions)]
    step = project.runs.plan(manifest.run_id).steps.get(manifest.step or "")
    edits = not (is_review(project, manifest) or (step and step.config.get("readOnly")))
    commands += [*_READING_COMMANDS, *(_EDITING_COMMANDS if edits else ()), *_RECORDING_COMMANDS]
    return Grants(
        edits=edits,
        commands=tuple(dict.fromkeys(filter(None, commands))),
        reads=(folder.path,),
    )


def is_review(project: Project, manifest: Manifest) -> bool:
    return project.config.stage_kind(manifest.stage or "") == "review"
