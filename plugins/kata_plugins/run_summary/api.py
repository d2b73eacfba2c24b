"""Read a long log of decisions quickly."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain
from typing import Any

from kata import Decision, KataError, RunFolder

#: This is well under the limit of a line, so that no batch can hold one that is too long.
_BATCH_BYTES = 64 * 1024


def decision_rows(folder: RunFolder) -> Iterator[Any]:
    """Yield what `folder.decisions()` would, but each may have only the fields of a `Decision` and no methods."""
    return chain.from_iterable(_batches(folder))


def _batches(folder: RunFolder) -> Iterator[Iterable[Any]]:
    """Read many lines at a time while all are well formed. The core's reader takes the rest, and reports any fault."""
    done = 0
    with suppress(KataError, OSError):
        log = folder.file(folder.decision_log.name)
        # Importing the quick checker takes longer than reading a short log without it.
        if log.stat().st_size > _BATCH_BYTES:
            from kata_plugins.run_summary.quick import checker

            check = checker(Decision, folder.stage_names)
            with log.open("rb") as file:
                while block := file.read(_BATCH_BYTES) + file.readline(_BATCH_BYTES):
                    batch = check(BytesIO(block)) if block.endswith(b"\n") else None
                    if batch is None:
                        break
                    done += len(batch)
                    yield batch
            if not block:
                return
    yield folder.decisions(after=done)
