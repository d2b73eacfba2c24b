"""Make edits to the method, each with an entry in its log by which it can be undone."""

import json
from contextlib import suppress
from pathlib import PurePosixPath

from kata.errors import Blocked, KataError
from kata.method.configuration import setting, stored_settings, write_settings
from kata.method.edits import Edits, is_as_written, path_in, require_sound
from kata.models.base import new_id, now
from kata.models.change import AppliedChange
from kata.store.method import change_file
from kata.store.state import Store
from kata.store.transaction import Transaction
from kata.workspace import Workspace


def require_a_person(workspace: Workspace) -> None:
    if workspace.is_agent:
        raise Blocked("Only a person can change the method, and KATA_RUN is set.", "Ask one to.", code="human-required")


def make_edits(
    workspace: Workspace, change: Transaction, edits: Edits, reason: str, **origin: str | None
) -> AppliedChange:
    """`origin` may name the `proposal_id` and its `cycle_id`."""
    store = workspace.store
    facts = {"files": edits.files, "config": edits.config, "steps": _steps_touched(store, edits), **origin}
    entry = AppliedChange.model_validate({"id": new_id(), "applied_at": now(), "reason": reason, **facts})
    _write(workspace, change, edits, entry)
    return entry


def undo(workspace: Workspace, change: Transaction, entry: AppliedChange) -> AppliedChange:
    store, settings = workspace.store, stored_settings(workspace.store)
    edited = [name for name, edit in entry.files.items() if not is_as_written(store, name, edit.after)]
    edited += [name for name, edit in entry.config.items() if setting(settings, name) != edit.after]
    if edited:
        raise KataError(
            f"Change {entry.id[:8]} can't be reverted, as this was edited since: {', '.join(edited)}.",
            "Revert the later change first, or undo this one by hand. `kata method log --diff` shows it.",
            code="edited-since",
        )
    entry = entry.replace(reverted_at=now())
    _write(workspace, change, Edits(entry.files, entry.config).undone(), entry)
    return entry


def _write(workspace: Workspace, change: Transaction, edits: Edits, entry: AppliedChange) -> None:
    store = workspace.store
    require_a_person(workspace)
    require_sound(workspace, edits)
    change.write(change_file(store, entry.id), entry)
    for name, edit in edits.files.items():
        if edit.after is None:
            change.remove(path_in(store, name))
        else:
            change.write_text(path_in(store, name), edit.after)
    if edits.config:
        write_settings(store, change, edits.settings(store))


def _steps_touched(store: Store, edits: Edits) -> list[str]:
    """Empty unless every edit is to one step's own prompt, definition or learning."""
    owners = {}
    with suppress(KataError):
        for step in store.definitions.steps():
            owners[f"stages/{step.type}.json"] = owners[step.type] = step.type
            owners[f"prompts/{PurePosixPath(step.prompt_template or '').name}"] = step.type
    subjects = [
        json.loads(edit.after)["stageType"] if name.startswith("knowledge/") else name
        for name, edit in edits.files.items()
    ]
    if edits.config or not all(subject in owners for subject in subjects):
        return []
    return list(dict.fromkeys(owners[subject] for subject in subjects))
