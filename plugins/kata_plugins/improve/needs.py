"""Find the open runs that could not go on without a step or a flavor that is to be deleted."""

from collections.abc import Iterator
from contextlib import suppress

from kata import Flavor, KataError, RunFolder, Step, Store


def runs_in_need(store: Store, deleted: list[str]) -> Iterator[str]:
    """A sentence for each. `deleted` holds paths in `.kata/`."""
    files = store.definitions
    for path in {store.path / name for name in deleted}.intersection(files.all_paths()):
        for run_id in store.run_ids():
            with suppress(KataError):  # What can't be read is of no use to a run, and doctor reports it.
                definition = files.read(path)
                if isinstance(definition, Step | Flavor) and _needs(store, store.run(run_id), definition):
                    yield f"Run {run_id[:8]} is open, and needs {path.relative_to(store.path).as_posix()}."


def _needs(store: Store, folder: RunFolder, definition: Step | Flavor) -> bool:
    """A finished stage counts too, since the run's last check reads its gates and work can be sent back to it."""
    run = folder.run()
    stages = {stage: folder.stage(stage) for stage in run.stage_sequence}
    if run.as_of(stages).is_over:
        return False
    if isinstance(definition, Flavor):
        state = stages.get(definition.stage_category)
        if state and not state.selected_flavors and state.status not in ("completed", "skipped"):
            return len(store.definitions.flavors(state.category)) == 1
        return state is not None and definition.name in state.selected_flavors
    types = []
    for stage, state in stages.items():
        for name in state.selected_flavors:
            flavor = folder.flavor(stage, name)
            types += [step.type for step in flavor.steps] if flavor else [name]
    return definition.flavor is None and definition.type in types
