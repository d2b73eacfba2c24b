"""Pass what is about to be stored through the plugins that mask secrets."""

import codecs
import io
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar, cast

from pydantic import BaseModel

from kata.models.base import to_json
from kata.store import limits

T = TypeVar("T")
Mask = Callable[[str], str]
#: What stands in the place of a secret.
MASK = "[redacted]"

#: What these keys hold is looked up, compared or run later, so it is stored exactly as it is.
_EXACT_KEYS = frozenset(
    """
    id at after covers superseded sameAs continues acceptedInto runs subject topic grounds
    tree startingTree commit baseCommit tip key methodVersion branch target workDir
    file fileName filePath artifactPaths synthesisArtifact artifacts checks flaky plan change
    name stage currentStage stageSequence category stageCategory flavor selectedFlavors step requiredBy
    approval pattern kataPattern plugin source executor type gateType stageType kind status scope side
    actor approver mode executionMode severity priority tier outcome derivedOutcome
    """.split()  # noqa: SIM905
)
_EXACT_ENDINGS = ("Id", "Ids", "At")
#: These keys hold names in one record, and whole records in another. Only the names are exact.
_NAMES_OR_RECORDS = ("stages", "steps", "state")
#: Under these keys a user or a plugin chooses the keys. All of it is masked, apart from what the listed keys hold.
_FREE_FORM = {"context": (), "domainTags": (), "facts": ("command", "commit", "tree")}
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def masked(value: T, mask: Mask) -> T:
    """Return a text, a record or a JSON value without its secrets. If it has none, return the same object."""
    data = to_json(value)
    texts: dict[str, str] = {}
    _with_texts(data, lambda text: texts.setdefault(text, text))
    changes = _changes(list(texts), mask)
    if not changes:
        return value
    data = _with_texts(data, lambda text: changes.get(text, text))
    return cast(T, type(value).model_validate(data) if isinstance(value, BaseModel) else data)


def _with_texts(data: Any, change: Mask, parent: str = "") -> Any:
    """Return a copy of plain JSON, with `change` applied to each text that may be masked. `parent` is its key."""
    if isinstance(data, str):
        return data if parent in _NAMES_OR_RECORDS else change(data)
    if isinstance(data, list):
        return [_with_texts(item, change, parent) for item in data]
    if not isinstance(data, dict):
        return data
    if parent in _FREE_FORM:
        exact = _FREE_FORM[parent]
        return {change(key): item if key in exact else _with_texts(item, change, parent) for key, item in data.items()}
    return {key: item if _is_exact(key) else _with_texts(item, change, key) for key, item in data.items()}


def _is_exact(key: str) -> bool:
    return key in _EXACT_KEYS or key.endswith(_EXACT_ENDINGS)


def _changes(texts: list[str], mask: Mask) -> dict[str, str]:
    """Return the masked form of each text that has a secret. Few have one, so the texts are tried many at a time."""
    joined = "\n".join(texts)
    without_secrets = mask(joined) if joined else joined
    if without_secrets == joined:
        return {}
    if len(texts) == 1:
        return {joined: without_secrets}
    half = len(texts) // 2
    return _changes(texts[:half], mask) | _changes(texts[half:], mask)


def masked_chunks(file: BinaryIO, mask: Mask) -> Iterator[bytes]:
    """Yield a text file's content without its secrets, in its own encoding. Raise `UnicodeError` if it is binary."""
    encoding = _ENCODINGS.get(file.read(2), "utf-8")
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
    try:
        while block := text.read(limits.MIB):
            if "\0" in block:
                raise UnicodeError("it is binary")
            yield mask(block + text.readline()).encode(encoding, "surrogateescape")
    finally:
        text.detach()
