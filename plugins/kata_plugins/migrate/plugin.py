"""Answer `kata_migrate_run` with one event that holds the whole state of a run in an older format."""

from datetime import UTC, datetime
from uuid import uuid4

from kata import VIEW_MARK, RunFolder, Store, damaged, hookimpl, read_events
from kata_plugins.migrate.files import FINISHED, Json, StoredRun
from kata_plugins.migrate.holds import holds_of
from kata_plugins.migrate.replay import correct_by_events, replay
from kata_plugins.migrate.worktree import placement_of


@hookimpl
def kata_migrate_run(run: RunFolder, with_plan: bool) -> Json | None:
    store = Store(run.path.parent.parent)
    if not store.files.exists(run.run_file):
        return None
    events = list(read_events(store.files.safe(run.event_log))) if store.files.exists(run.event_log) else []
    stored = StoredRun(store, run, events)
    if VIEW_MARK in stored.run:
        # Another process may have stored the event just now. If none has, the run's events are lost.
        return next((event for event in events if "state" in event), None)
    try:
        state = _state_of(stored, events, with_plan)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        if not events:
            raise
        raise damaged(run.event_log, f"one of its events is malformed ({error!r})") from error
    event = {"id": str(uuid4()), "type": "run-imported", "at": datetime.now(UTC), "runId": run.id, "actor": "agent"}
    # Git may later merge in events from another clone, before this one. Only these are part of its state.
    covers = [str(one.get("id")) for one in events]
    return event | {"round": stored.run["round"], "state": state, "covers": covers}


def _state_of(stored: StoredRun, events: list[Json], with_plan: bool) -> Json:
    run, kept = stored.run, [event for event in events if event.get("type") == "gates-kept"]
    start = next((event for event in kept if "stageSequence" in event), None)
    if start:
        run["stageSequence"] = start["stageSequence"]
    elif "workDir" in run:  # Only 0.2.0 recorded a tree, and it kept the run's gates in the same change.
        raise damaged(stored.folder.event_log, "it is missing, or has lost the events that support the run's state")
    stored.read_stages()
    replayed = replay(stored, events, start)
    if start:
        correct_by_events(stored, replayed)
    opening = next((event for event in events if event.get("type") == "run-started"), None)
    if opening is None:
        stored.update_verdicts()
    elif opening.get("checks"):
        run["checks"] = opening["checks"]
    holds = holds_of(stored, replayed, events, has_kept_gates=start is not None)
    _end_if_finished(stored)
    stored.add_missing_flavors(strict=with_plan)
    if with_plan or run["status"] not in ("completed", "failed"):
        stored.name_steps(strict=with_plan)
    if "workDir" not in run:
        run |= placement_of(stored.store.path, run)
    state: Json = {"run": run, "stages": list(stored.stages.values()), "flavors": list(stored.flavors.values())}
    state |= {"bypasses": stored.bypasses(replayed.bypasses), **holds}
    state |= {"superseded": replayed.superseded, "startingTree": replayed.starting_tree}
    if with_plan:
        from kata_plugins.migrate.plan import add_verdict_keys, kept_plan

        state["plan"] = kept_plan(stored, kept, holds["approvals"]) if kept else None
        add_verdict_keys(stored, state["plan"])
    return state


def _end_if_finished(stored: StoredRun) -> None:
    """End a run that has no stage left. Older releases worked that out on each reading."""
    run, sequence = stored.run, stored.run["stageSequence"]
    statuses = [stored.stages[name]["status"] for name in sequence]
    if run.get("currentStage") not in sequence:
        run["currentStage"] = None
    ahead = statuses[sequence.index(run["currentStage"] or sequence[0]) :]
    if run["status"] != "failed" and set(statuses) == {"skipped"}:
        run |= {"status": "failed", "failureReason": "Nothing was done: every step was skipped."}
    elif run["status"] not in ("completed", "failed") and all(status in FINISHED for status in ahead):
        run |= {"status": "completed", "currentStage": sequence[-1]}
