"""The one way to change a run: lock it, add events, and store them together with the files that show them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kata.errors import Blocked, KataError, warn
from kata.host.results import as_reason
from kata.lookup import find_run
from kata.models.base import StageName, new_id, now, to_json
from kata.models.run import FINISHED, PendingGate, Run, StageState
from kata.run.state import RunState, StepRef
from kata.store.fold import Fold
from kata.store.runs import STATE, RunFolder
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.models.decision import Decision
    from kata.models.event import Bypass, Event
    from kata.store.transaction import Transaction


@contextmanager
def edit_run(workspace: Workspace, run: str, request: object = None) -> Iterator[RunEditor]:
    """Lock the run, finish an interrupted change and read it afresh. Listeners are told once the lock is released.

    `request` identifies a command that would not be harmless to do twice; see `replayable`.
    """
    folder = find_run(workspace.store, run)
    if workspace.is_rehearsal:
        from kata.store.transaction import Transaction

        never_committed = Transaction(workspace.store.files, folder.path / "rehearsal", request)
        yield RunEditor(workspace, folder, never_committed)
        return
    with workspace.store.change(folder.id, request) as change:
        workspace.ask("kata_before_write", object, run=folder)
        editor = RunEditor(workspace, folder, change)
        yield editor
        editor.write_views()
    announce(workspace, editor.events)
    if editor.refusal:
        raise editor.refusal


def create_run(workspace: Workspace, change: Transaction, run: Run) -> Event:
    """Write a new run as part of its cycle's change. Return the event to announce afterwards."""
    kinds = {stage: workspace.config.stage_kind(stage) for stage in run.stage_sequence}
    stages = [StageState(category=stage, kind=None if kind == stage else kind) for stage, kind in kinds.items()]
    state = {"run": run, "stages": stages}
    event = _new_event(workspace, run.id, "run-started", {"checks": run.checks, "state": state})
    event = change.append(workspace.store.run(run.id).event_log, event)
    folder = RunFolder(workspace.store.run(run.id).path, Fold(to_json(event)["state"]))
    for file, view in folder.views().items():
        change.write(file, view)
    return event


def announce(workspace: Workspace, events: Iterable[Event]) -> None:
    """Tell the plugins of events. Call this once they are stored and the lock is released."""
    try:
        for event in events:
            for listener in workspace.host.implementations("kata_event"):
                try:
                    workspace.host.ask("kata_event", *listener, lambda _: None, {"event": event})
                except KataError as error:  # The change is stored, so not even a required plugin can make it fail.
                    warn(error.message)
    except KataError as error:
        warn(f"The change is stored, but no plugin was told of it. {error.message}")


def _new_event(workspace: Workspace, run_id: str, event_type: str, fields: dict[str, Any]) -> Event:
    from kata.models.event import class_of  # Recording a decision makes no event, and is spared this import.

    common = {"id": new_id(), "type": event_type, "at": now(), "run_id": run_id, "actor": workspace.actor}
    return class_of(event_type).build(**common | to_json(fields))


class RunEditor(RunState):
    """A locked run. Its state follows each event as it is added. Callers check the rules first."""

    def __init__(self, workspace: Workspace, folder: RunFolder, change: Transaction) -> None:
        folder.migrate_plan()
        super().__init__(workspace.store, folder)
        self._workspace = workspace
        #: The transaction that stores the events. Other files of the run can be written in it too.
        self.change = change
        #: The events that were added.
        self.events: list[Event] = []
        #: An error to raise once the events are stored, so that a refused move keeps what its checks found.
        self.refusal: Blocked | None = None
        self._new_decisions: list[Decision] = []
        if folder.unstored_event:
            change.append(folder.event_log, json.loads(folder.unstored_event))

    def emit(self, event_type: str, /, **fields: Any) -> None:
        """Add an event of the present round, in the caller's name."""
        self.add(_new_event(self._workspace, self.id, event_type, {"round": self.run.round, **fields}))

    def add(self, event: Event) -> None:
        """Add an event as it is, such as one that happened on another machine."""
        event = self.change.append(self.folder.event_log, event)
        if event.type == "bypass":
            self.change.append(self.folder.bypass_log, to_json(event)["bypass"])
        self.events.append(event)
        self.fold.apply(to_json(event))
        self._read()

    def write_views(self) -> None:
        """Bring `run.json` and the `state.json` files into line with the events."""
        folder = self.folder
        views = folder.views() if self.events or folder.unstored_event else {}
        for decision in self._new_decisions:
            file = folder.folder(decision.stage_category) / STATE
            stage = views.get(file) or folder.stage(decision.stage_category)
            views[file] = stage.model_copy(update={"decisions": [*vars(stage)["decisions"], decision.id]})
        for file, view in views.items():
            self.change.write(file, view)

    def add_decision(self, decision: Decision) -> None:
        """Add a decision to its own log. It is no event, so that reading a run does not grow with its decisions."""
        self.change.append(self.folder.decision_log, decision)
        self._new_decisions.append(decision)

    def begin_stage(self, stage: StageName, mode: str | None = None) -> None:
        """Start a stage unless it is running, or change the `mode` in which its flavors take turns."""
        state = self.stages[stage]
        if state.status != "running" or mode not in (None, state.execution_mode):
            self.emit("stage-started", stage=stage, mode=mode)

    def end_if_finished(self, tree: str | None) -> None:
        """End the run if it has no stage left. If every step was skipped, it fails."""
        if self.fold.ending or self.stage(None).status not in FINISHED:
            return
        # A completed stage of a migrated run may have no steps to show.
        completed = [name for name, stage in self.stages.items() if stage.status == "completed"]
        done_without_steps = any({one.status for one in self.flavors(name)} != {"skipped"} for name in completed)
        if self.completed_steps() or done_without_steps:
            self.emit("run-completed", tree=tree)
        else:
            self.emit("run-failed", reason="Nothing was done: every step was skipped.")

    def hold(self, gate: PendingGate, at: StageName | StepRef | None = None) -> None:
        """Make the run wait at a step or a stage, by default the current one, unless that hold waits there already."""
        place = at.place if isinstance(at, StepRef) else {"stage": self.stage(at).category}
        if all(other.gate_id != gate.gate_id for other in self.stages[place["stage"]].waiting_gates):
            self.emit("gate-raised", gate=gate, **place)

    def withdraw(self, is_obsolete: Callable[[PendingGate], bool]) -> None:
        """Take back the holds whose question no longer stands."""
        for stage, gate in self.holds():
            if is_obsolete(gate):
                self.emit("gate-withdrawn", stage=stage, gate=gate)

    def permit(self, **fields: Any) -> Bypass:
        """Return a bypass with these fields, to give to `bypass`. Raise `Blocked` if a plugin refuses it."""
        from kata.models.event import Bypass

        bypass = Bypass.build(id=new_id(), recorded_at=now(), **fields)
        if bypass.kind == "gate-changed":
            return bypass
        for plugin, reason in self._workspace.host.call(
            "kata_refuse_bypass",
            lambda result: as_reason(result) or None,  # If one plugin has no objection, the next is still asked.
            on_failure="Its check failed to run: {}".format,
            bypass=bypass,
            run=self.run,
        ):
            message = f"Plugin '{plugin}' refuses this {bypass.kind}: {reason}"
            raise Blocked(message, "Go through the gate instead.", code="bypass-refused", plugin=plugin)
        return bypass

    def bypass(self, bypass: Bypass) -> None:
        """Record that someone went round a gate."""
        place = {"stage": bypass.stage_category, "flavor": bypass.flavor, "step": bypass.step}
        self.emit("bypass", bypass=bypass, reason=bypass.reason, **place)
