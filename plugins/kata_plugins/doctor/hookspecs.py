"""The hook through which plugins add checks to `kata doctor`."""

from __future__ import annotations

from collections.abc import Iterable

from kata import Project, RunFolder, hookspec
from kata_plugins.doctor.findings import Problem


@hookspec
def kata_doctor_checks(project: Project, run: RunFolder | None) -> Iterable[Problem] | None:
    """Collect: problems for `kata doctor`. It is called for each run, and with `run` None for the rest."""
