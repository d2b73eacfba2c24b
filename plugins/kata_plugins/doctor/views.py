"""Check that a run's state files show what its events say. They decide nothing, but people and tools read them."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from kata import Bypass, Decision, KataError, Model, RunFolder, read_json, to_json
from kata_plugins.doctor.logs import as_lines
from kata_plugins.doctor.problems import Problems

_STALE = "It is missing, or does not show what the run's events say."


def check_views(folder: RunFolder, problems: Problems, decisions: list[Decision]) -> None:
    """Offer to write each stale view again. `decisions` are those in the run's log."""
    for file, view in folder.views(decisions).items():
        if not _holds(file, view):
            problems.fault(file, _STALE, repair=view.model_copy)
    bypasses = list(folder.bypasses())
    if [line.record for line in folder.lines(folder.bypass_log, Bypass)] != bypasses:
        problems.fault(folder.bypass_log, _STALE, repair=partial(as_lines, bypasses))


def _holds(file: Path, view: Model) -> bool:
    with suppress(KataError):
        return bool(read_json(file) == to_json(view))
    return False
