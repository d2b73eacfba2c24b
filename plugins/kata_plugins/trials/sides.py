"""The two sides of a trial: the method as it is, and a candidate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kata import InvalidInput, MethodChange, NotFound, Project, read_json, read_text
from kata_plugins.trials.cache import digest
from kata_plugins.trials.method_copy import flatten

_WORKER_FLAGS = {"executor": "executor", "exec": "command", "model": "model"}


@dataclass(frozen=True)
class Side:
    name: str
    change: MethodChange = field(default_factory=MethodChange)
    #: These entries replace the driver's flags of the same names.
    worker: Mapping[str, Any] = field(default_factory=dict)
    #: The bets that the change was drawn from. Their tasks can't judge it.
    drawn_from: tuple[str, ...] = ()
    #: True if it was found on the learning set, which then can't judge it either.
    was_searched: bool = False
    #: For the present method in a trial, the candidate's `identity`. Each candidate meets replays of its own, since
    #: one unlucky set would flatter every candidate that was compared with it.
    opponent: str | None = None

    @property
    def identity(self) -> str:
        return digest(self.change.replace(based_on={}, attached=None), self.worker)


PRESENT = Side("the present method")


def worker_named(given: str) -> dict[str, Any] | None:
    """Return the flags for `executor:NAME`, `exec:COMMAND` or `model:NAME`, or None for any other text."""
    kind, _, value = given.partition(":")
    if kind not in _WORKER_FLAGS or not value.strip():
        return None
    # Another program does not take the first one's arguments or model.
    cleared = dict.fromkeys(_WORKER_FLAGS.values()) if kind != "model" else {}
    return cleared | {_WORKER_FLAGS[kind]: value}


def candidate_named(project: Project, given: str, cwd: Path) -> Side:
    if worker := worker_named(given):
        return Side(given, worker=worker)
    if (cwd / given).is_dir():
        side = Side(given, _change_in(cwd / given))
    else:
        try:
            proposal = project.proposals.get(given)
        except NotFound:
            hint = "Give a folder, a proposal's id, executor:NAME, model:NAME or 'exec:COMMAND'."
            raise NotFound(f"There is no candidate '{given}'.", hint) from None
        if proposal.change is None:
            raise InvalidInput("That proposal carries no change.", f"Write one with `kata proposal draft {given}`.")
        side = Side(proposal.label, proposal.change, {}, tuple(proposal.related_bet_ids), proposal.source == "improve")
    project.method.check(side.change)
    return side


def _change_in(folder: Path) -> MethodChange:
    """Read a folder as a change to the method. The caller's check refuses any file outside the method's folders."""
    names = [file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*")) if file.is_file()]
    files = {name: read_text(folder / name) for name in names if name != "config.json" and "/." not in f"/{name}"}
    config = dict(flatten(read_json(folder / "config.json"))) if "config.json" in names else {}
    return MethodChange.build(files=files, config=config)
