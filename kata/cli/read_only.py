"""Let a worker record things when its sandbox keeps it from writing to `.kata/`."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata.cli.invocation import Invocation
from kata.errors import KataError
from kata.models.base import to_json

if TYPE_CHECKING:
    from kata.records.outbox import Kind

_NOT_ALLOWED = (errno.EROFS, errno.EACCES, errno.EPERM)


@contextmanager
def outbox_if_read_only(kata: Invocation, kind: "Kind", arguments: Mapping[str, Any]) -> Iterator[None]:
    """If the block may not write, and a worker is calling, leave the record in its outbox and reply so."""
    try:
        yield
    except KataError as error:
        run_id, folder = os.environ.get("KATA_RUN"), os.environ.get("KATA_OUTPUT_DIR")
        is_read_only = error.code == "write-failed" and getattr(error.__cause__, "errno", None) in _NOT_ALLOWED
        if not (is_read_only and run_id and folder):
            raise
        from kata.records.gaps import RecordedGap
        from kata.records.outbox import leave

        answer = leave(kata.project._workspace, run_id, Path(folder), kind, arguments)
        reply = to_json(answer)
        text = f"The {kind} will be recorded when this attempt ends."
        if kind == "question":
            text += " The run will then wait for an answer, so stop here."
        elif isinstance(answer, RecordedGap) and answer.similar:
            text += f"{answer.advice}\nIf one is the same problem, record this gap again with --same-as ID."
        elif reply.get("lowConfidenceGateCreated"):
            text += " Its confidence is low, so the run will then wait at a gate."
        kata.reply(reply | {"deferred": True}, text)
