"""The outbox is a file in a worker's output folder. Commands leave records in it, and the driver collects them."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata import Invocation, KataError, Model, Project, to_json

if TYPE_CHECKING:
    from kata import Manifest
    from kata_plugins.outbox.entries import Kind

_NOT_ALLOWED = (errno.EROFS, errno.EACCES, errno.EPERM)


@contextmanager
def outbox_if_read_only(
    kata: Invocation,
    kind: "Kind",
    arguments: Mapping[str, Any],
    advise: Callable[[Any], tuple[Model, str]] | None = None,
) -> Iterator[None]:
    """If the block may not write, and a worker is calling, leave the record in its outbox and reply so.

    `advise` is given the record as it will be stored, and returns what to reply with and text to add.
    """
    try:
        yield
    except KataError as error:
        run_id, folder = os.environ.get("KATA_RUN"), os.environ.get("KATA_OUTPUT_DIR")
        is_read_only = error.code == "write-failed" and getattr(error.__cause__, "errno", None) in _NOT_ALLOWED
        if not (is_read_only and run_id and folder):
            raise
        from kata_plugins.outbox.entries import leave

        answer = leave(kata.project, run_id, Path(folder), kind, arguments)
        answer, advice = advise(answer) if advise else (answer, "")
        reply = to_json(answer)
        text = f"The {kind} will be recorded when this attempt ends.{advice}"
        if kind == "question":
            text += " The run will then wait for an answer, so stop here."
        elif reply.get("lowConfidenceGateCreated"):
            text += " Its confidence is low, so the run will then wait for a person's approval."
        kata.reply(reply | {"deferred": True}, text)


def collect_outbox(project: Project, manifest: "Manifest") -> None:
    """Store the decisions, gaps and questions that a worker left in its output folder.

    Each is stored once, as the agent's. One that is refused is dropped with a warning.
    """
    from kata_plugins.outbox.entries import collect

    if manifest.output_dir:
        collect(project.acting_as("agent"), manifest.run_id, Path(manifest.output_dir))
