"""Keep secrets out of a session's file. The conversation in memory keeps them, until it is resumed from the file."""

from pathlib import Path
from typing import Any

from kata_agent.sessions.entries import Entry, Header
from kata_plugins.processes.api import StreamMasker

#: These fields hold ids and keywords, or data that has to go back to the provider as it came.
_EXACT = {"id", "parent_id", "first_kept_id", "call_id", "type", "role", "model", "stop_reason"}
_EXACT |= {"signature", "redacted", "encrypted_content", "extra_content"}


def without_secrets(entry: Entry, header: Header) -> Entry:
    """Return the entry with the secrets of the environment and of the session's folder masked."""
    fields = entry.model_dump()
    masked = _masked(fields, StreamMasker({}, Path(header.cwd)))
    return entry if masked == fields else type(entry).model_validate(masked)


def _masked(value: Any, masker: StreamMasker) -> Any:
    if isinstance(value, str):
        return masker.feed(value) + masker.finish()
    if isinstance(value, list):
        return [_masked(item, masker) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: item if key in _EXACT else _masked(item, masker) for key, item in value.items()}
    if value.get("type") == "thinking" and fields != value:
        # A provider refuses thinking that no longer matches its signature. Unsigned thinking is not sent.
        fields |= {"signature": None, "replay": {}}
    return fields
