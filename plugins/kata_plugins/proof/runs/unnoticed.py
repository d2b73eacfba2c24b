"""Find the hunks of a run's change that no test notices, as far as that is quick."""

from contextlib import suppress
from pathlib import Path

from kata import KataError, Project, Run
from kata_plugins.proof.runs.base import prover_for
from kata_plugins.sandbox.api import sandbox_of

#: Each hunk may cost a run of the whole suite, and a push waits for them.
_SECONDS = 60


def unnoticed_in_run(project: Project, run: Run, work_dir: Path, base: str, tip: str | None) -> list[str] | None:
    """Return those that a minute's search finds between `base` and `tip`, or else the present files.

    Return None if the suite takes longer than that, or gives no result.
    """
    found = prover_for(project, run, work_dir, timeout=_SECONDS, env={}, sandbox=sandbox_of(project, run.id))
    with suppress(KataError):  # The tests gave no result on one of the commits.
        if found and (found[0].result(tip) if tip else found[0].present_result()[1]).seconds < _SECONDS:
            return found[0].prove(base, tip, hunks=True, hunk_seconds=_SECONDS).unnoticed_hunks or []
    return None
