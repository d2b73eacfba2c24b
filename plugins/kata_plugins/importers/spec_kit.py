"""Work out what each task of spec-kit's `tasks.md` waits for."""

import heapq
import re
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.entries import MOST_OPEN_ITEMS, refuse_over

_ID = r"T-?\d{2,}(?:\.\d+)?[a-z]?"
_LEADING_ID = re.compile(rf"[\W_]*({_ID})")
_PARALLEL = re.compile(r"\[P\]", re.IGNORECASE)
_TO = r"(?:[-\u2013\u2014]|\.\.\.?|to|through)"
_DEPENDS_ON = re.compile(
    rf"(?:depend(?:s|ent|ency|encies)?(?: on)?|blocked by)((?:(?:[\s:,&+/*`]|and|{_TO}){{1,9}}{_ID})+)", re.IGNORECASE
)
_ID_OR_RANGE = re.compile(rf"({_ID})(?:[\s*`]*{_TO}[\s*`]*({_ID}))?", re.IGNORECASE)


def task_id(item: BacklogItem) -> str:
    """Return the id that begins an item's title, such as `T012`, or nothing."""
    found = _LEADING_ID.match(item.title)
    return found[1].upper() if found else ""


def in_order(items: list[BacklogItem]) -> list[BacklogItem]:
    """Have each task wait for the step before it, and for the tasks that it names.

    A step is one task, or neighbours under one heading that are all marked `[P]`.
    """
    tasks = _keyed_tasks(items)
    open_keys = [key for key, task in tasks.items() if not task.skip]
    refuse_over(MOST_OPEN_ITEMS, len(open_keys), "open tasks")
    after = {key: _named(tasks[key], tasks) for key in open_keys}
    previous: list[str] = []
    for _, step in groupby(_sequence(list(tasks), after), key=lambda key: _step_of(tasks[key])):
        keys = [key for key in step if key in after]
        for key in keys:
            after[key] = [*previous, *after[key]]
        previous = keys or previous
    ordered = (task.replace(after=after.get(key, [])) for key, task in tasks.items())
    return [next(ordered) if task_id(item) else item for item in items]


def _keyed_tasks(items: list[BacklogItem]) -> dict[str, BacklogItem]:
    """A task's key is its id. Where an id is used twice, the first task has it."""
    tasks: dict[str, BacklogItem] = {}
    for position, item in enumerate(items, 1):
        if key := task_id(item):
            key = f"{key} (item {position})" if key in tasks else key
            tasks[key] = item.replace(key=key)
    return tasks


def _named(task: BacklogItem, tasks: dict[str, BacklogItem]) -> list[str]:
    """Return the ids in the task's "depends on T012, T014-T016"."""
    named, keys = [], list(tasks)
    for listed in _DEPENDS_ON.findall(f"{task.title}\n{task.body}"):
        for first, last in _ID_OR_RANGE.findall(listed.upper()):
            if first in tasks and last in tasks:
                named += keys[keys.index(first) : keys.index(last) + 1]
            named += [first, last or first]
    return [key for key in dict.fromkeys(named) if key != task.key]


def _sequence(keys: list[str], named: dict[str, list[str]]) -> list[str]:
    """Return the keys in the file's order, except that a task which names a later one comes after that."""
    positions = {key: position for position, key in enumerate(keys)}
    sorter = TopologicalSorter({key: [other for other in named.get(key, ()) if other in named] for key in keys})
    try:
        sorter.prepare()
    except CycleError:
        return []  # The import refuses the loop, and names its tasks.
    sequence: list[str] = []
    ready: list[int] = []
    while sorter.is_active():
        for key in sorter.get_ready():
            heapq.heappush(ready, positions[key])
        sequence.append(keys[heapq.heappop(ready)])
        sorter.done(sequence[-1])
    return sequence


def _step_of(task: BacklogItem) -> tuple[str, str]:
    return ("heading", task.section) if _PARALLEL.search(task.title) else ("task", task.key)
