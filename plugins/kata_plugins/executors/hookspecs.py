"""The hook through which plugins offer workers."""

from __future__ import annotations

from collections.abc import Iterable

from kata import hookspec
from kata_plugins.executors.work import Executor


@hookspec
def kata_executors() -> Iterable[Executor] | None:
    """Collect: named workers for `kata run drive`. Of two with one name, the more local is used.

    @hookimpl
    def kata_executors():
        def write_stubs(assignment):
            for output in assignment.manifest.outputs:
                Path(output.path).write_text("To be written.")
            return WorkReport(summary="Left a stub of each artifact.")

        yield Executor(name="stubs", run=write_stubs)
    """
