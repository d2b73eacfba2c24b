"""Read an older run's `run.json`, or work out what it held from the run's events and its bet."""

from typing import Any

from kata import DamagedFile, Run, RunFolder, Store, all_cycles, warn


def read_run(store: Store, folder: RunFolder, events: list[dict[str, Any]]) -> Run:
    """Return the run's record. If its file is damaged and can't be rebuilt, raise the `DamagedFile` that names it."""
    try:
        return store.files.record(folder.run_file, Run)
    except DamagedFile as error:
        run = _rebuilt(store, folder, events)
        if run is None:
            raise
        warn(f"{error.message} The run was rebuilt from its events, and its next change writes the file again.")
        return run


def _rebuilt(store: Store, folder: RunFolder, events: list[dict[str, Any]]) -> Run | None:
    """Return the run as it began, or as it failed. Replaying the events supplies the rest."""
    first = {event.get("type"): event for event in reversed(events)}
    bets = [(cycle, bet) for cycle in all_cycles(store) for bet in cycle.bets if bet.run_id == folder.id]
    if "run-started" not in first or not bets:
        return None
    cycle, bet = bets[0]
    kata = store.definitions.kata(bet.kata.pattern) if bet.kata and bet.kata.pattern else bet.kata
    stages = first.get("gates-kept", {}).get("stageSequence") or (kata and kata.stages)
    if not stages:
        return None
    run = Run(
        id=folder.id,
        cycle_id=cycle.id,
        bet_id=bet.id,
        bet_prompt=bet.prompt,
        kata_pattern=bet.kata.pattern if bet.kata else None,
        stage_sequence=stages,
        status="pending",
        started_at=first["run-started"].get("at", cycle.created_at),
    )
    # The events of a run that failed before its first move are not replayed.
    if "run-failed" in first and "gates-kept" not in first:
        failure = first["run-failed"]
        return run.replace(status="failed", completed_at=failure.get("at"), failure_reason=failure.get("reason"))
    return run
