"""Keep track of a step's conversation with its worker, so that a retry continues it and is sent only what is new."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError

from kata_plugins.drive.brief import Brief
from kata_plugins.drive.options import Worker
from kata_plugins.executors.api import Resume, WorkReport


class _Note(BaseModel):
    id: str
    #: A digest of the worker that had the conversation. No other can continue it.
    worker: str
    #: A digest of each section of the prompt that it was given.
    sections: list[str]


class Conversation:
    def __init__(self, attempts_folder: Path, worker: Worker, tree: Path) -> None:
        self._file = attempts_folder / "conversation.json"
        self._worker = _digest(repr((worker.executor.name, worker.arguments, worker.model, tree)))

    def resume(self, brief: Brief) -> Resume | None:
        """Return how to go on with this worker's earlier conversation, if it had one."""
        with suppress(OSError, ValidationError):
            note = _Note.model_validate_json(self._file.read_bytes())
            if note.worker == self._worker:
                unseen = [section for section in brief.sections if _digest(section) not in note.sections]
                return Resume(conversation=note.id, message=brief.follow_up(unseen))
        return None

    def note(self, brief: Brief, report: WorkReport) -> None:
        """Store that the report's conversation has been given all of this brief.

        If it names none, the next attempt starts a new one, unless the environment kept this one from going on.
        """
        with suppress(OSError, ValueError):  # Without the note, the next attempt gets the whole prompt.
            if report.conversation:
                note = _Note(id=report.conversation, worker=self._worker, sections=list(map(_digest, brief.sections)))
                self._file.write_text(note.model_dump_json(), encoding="utf-8")
            elif not report.fatal and report.retry_after is None:
                self._file.unlink()


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
