"""Make edits to the method, each with an entry in its log by which it can be undone."""

import json
from contextlib import suppress
from pathlib import PurePosixPath

from kata import KataError, Project, Proposal, Store, Transaction, all_cycles, checked_name, new_id, now
from kata_plugins.improve.changes import LOG_FOLDER, AppliedChange
from kata_plugins.improve.edits import Edits, is_as_written, require_editable
from kata_plugins.improve.settings import setting
from kata_plugins.improve.soundness import require_sound
from kata_plugins.methodologies.api import path_in, stored_settings, write_settings

#: A change from one of these sources is judged by what it is meant to mend. Any other is judged by first tries.
_MEASURES = {"reviews": "delivered", "edits": "delivered", "ci-check": "ci"}


def make_edits(
    project: Project,
    change: Transaction,
    edits: Edits,
    reason: str,
    proposal: Proposal | None = None,
    cycle_id: str | None = None,
) -> AppliedChange:
    """Make the edits and log them, with the proposal that carried them and that one's cycle."""
    settings = project.config.plugins.settings.get("follow-through", {})
    entry = AppliedChange.build(
        id=new_id(),
        applied_at=now(),
        reason=reason,
        files=edits.files,
        config=edits.config,
        steps=_steps_touched(project.store, edits),
        proposal_id=proposal.id if proposal else None,
        cycle_id=cycle_id,
        prompted_by=_cycles_cited(project.store, proposal) if proposal else [],
        measure=_MEASURES.get(proposal.source) if proposal else None,
        sample_size=settings.get("minRuns"),
    )
    _write(project, change, edits, entry)
    return entry


def undo(project: Project, change: Transaction, entry: AppliedChange) -> AppliedChange:
    store, settings = project.store, stored_settings(project.store)
    edited = [name for name, edit in entry.files.items() if not is_as_written(store, name, edit.after)]
    edited += [name for name, edit in entry.config.items() if setting(settings, name) != edit.after]
    if edited:
        raise KataError(
            f"Change {entry.id[:8]} can't be reverted, as this was edited since: {', '.join(edited)}.",
            "Revert the later change first, or undo this one by hand. `kata method log --diff` shows it.",
            code="edited-since",
        )
    entry = entry.replace(reverted_at=now())
    _write(project, change, Edits(entry.files, entry.config).undone(), entry)
    return entry


def _write(project: Project, change: Transaction, edits: Edits, entry: AppliedChange) -> None:
    store = project.store
    project.require_a_person("change the method")
    require_sound(project, edits)
    change.write(store.path / LOG_FOLDER / f"{checked_name(entry.id, 'change id')}.json", entry)
    for name, edit in edits.files.items():
        require_editable(name)
        if edit.after is None:
            change.remove(path_in(store, name))
        else:
            change.write_text(path_in(store, name), edit.after)
    if edits.config:
        write_settings(store, change, edits.settings(store))


def _cycles_cited(store: Store, proposal: Proposal) -> list[str]:
    cited = {*proposal.related_bet_ids, *(name for item in proposal.evidence for name in (item.bet_id, item.cycle_id))}
    return [cycle.id for cycle in all_cycles(store) if cycle.id in cited or any(bet.id in cited for bet in cycle.bets)]


def _steps_touched(store: Store, edits: Edits) -> list[str]:
    """Return the edited steps' types, or none unless every edit is to one step's own prompt, definition or learning."""
    owners = {}
    with suppress(KataError):
        for step in store.definitions.steps():
            owners[f"stages/{step.type}.json"] = owners[step.type] = step.type
            owners[f"prompts/{PurePosixPath(step.prompt_template or '').name}"] = step.type
    subjects = [
        json.loads(edit.after).get("stageType") if name.startswith("knowledge/") else name
        for name, edit in edits.files.items()
    ]
    if edits.config or not all(subject in owners for subject in subjects):
        return []
    return list(dict.fromkeys(owners[subject] for subject in subjects))
