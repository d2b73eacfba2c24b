"""Ask the plugins what a cycle taught, and store it so that a repeated cooldown duplicates nothing."""

from collections import Counter
from dataclasses import replace

from kata.contexts.cooldown import CooldownContext
from kata.host.calls import Host
from kata.host.results import record_of
from kata.models.base import now, stable_id
from kata.models.frozen import frozen
from kata.models.learning import Learning
from kata.store.state import Store
from kata.store.transaction import Transaction


def learn(host: Host, context: CooldownContext) -> tuple[list[Learning], CooldownContext]:
    """Collect this cooldown's learnings, and return them with a context that shows them to the analyzers."""
    cycle_id = context.cycle.id
    archived = {known.id for known in context.store.learnings() if known.archived_by_person}
    learnings, seen = [], Counter[tuple[str, str]]()
    for plugin, learning in host.call("kata_learnings", record_of(Learning), context=context):
        seen[plugin, learning.category] += 1
        identity = stable_id(cycle_id, plugin, learning.category, str(seen[plugin, learning.category]))
        if identity not in archived:
            learnings.append(frozen(learning.replace(id=identity, cycle_id=cycle_id, plugin=plugin)))
    return learnings, replace(context, _new_learnings=learnings)


def store_learnings(store: Store, change: Transaction, host: Host, cycle_id: str, learnings: list[Learning]) -> None:
    earlier = {known.id: known for known in store.learnings() if known.cycle_id == cycle_id}
    for learning in learnings:
        path, old = store.learning_file(learning.id), earlier.pop(learning.id, None)
        if old is None:
            if not store.files.exists(path):  # One that exists but can't be read is never overwritten.
                change.write(path, learning)
        elif old.archived_by_person:
            continue  # It was archived while this cooldown ran.
        elif (old.content, old.confidence, old.archived) != (learning.content, learning.confidence, None):
            change.write(path, old.replace(**learning.__dict__ | {"created_at": old.created_at}))
    # A plugin that failed or is gone has not withdrawn what it said before.
    answered = {plugin.name for plugin, _ in host.implementations("kata_learnings")}
    answered -= {diagnostic.plugin for diagnostic in host.diagnostics}
    for old in earlier.values():
        if old.plugin in answered and not old.archived:
            change.write(store.learning_file(old.id), old.replace(archived=True, updated_at=now()))
