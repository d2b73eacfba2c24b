"""The hooks of the watch. Every move of a run loads this, so it imports the rest only when it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import kata
from kata_plugins.watch import METHOD_EDITED, notes_folder

if TYPE_CHECKING:
    from kata import Event, Project


@kata.hookimpl
def kata_before_move(project: Project) -> None:
    """Keep every run still while an edit of the method waits for a person."""
    if any(notes_folder(project.kata_dir).glob("*.json")):
        from kata_plugins.watch.method_edits import require_method_unedited

        require_method_unedited(project)


@kata.hookimpl
def kata_event(event: Event, project: Project) -> None:
    """Undo a rejected edit. Stop watching a settled one, so that a person's own later edits raise no question."""
    if event.type not in ("gate-approved", "gate-rejected") or not isinstance(event, kata.GateEvent):
        return
    if event.gate.gate_type == METHOD_EDITED:
        from kata_plugins.watch.method_edits import settle_edit, undo_edit

        if event.type == "gate-rejected":
            undo_edit(project, event.run_id, event.gate.gate_id)
        if not settle_edit(project, event.run_id) and event.type == "gate-rejected":
            kata.warn("The method's files are still edited, so you will be asked about them again.")
