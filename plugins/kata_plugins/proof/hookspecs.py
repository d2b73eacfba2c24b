"""The hook that adds test runners."""

from __future__ import annotations

from collections.abc import Iterable

from kata import Project, hookspec
from kata_plugins.proof.runners.runner import Runner


@hookspec
def kata_test_runners(project: Project) -> Iterable[Runner]:
    """Collect: runners that read each test's result from a program that kata does not know."""
    raise NotImplementedError
