"""The user's consent to a project's files, kept outside every project."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path

from kata.errors import DamagedFile, KataError
from kata.store import disk
from kata.store.files import read_json
from kata.store.transaction import writing

DIGESTS_VARIABLE = "KATA_TRUSTED_DIGESTS"


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def is_trusted(path: Path, content: bytes) -> bool:
    """Return whether the user agreed to exactly these bytes at this path, or the environment lists their digest."""
    if digest(content) in re.split(r"[\s,;:]+", os.environ.get(DIGESTS_VARIABLE, "").lower()):
        return True
    try:
        return bool(read_json(_consent_file(path)) == _consent(path, content))
    except DamagedFile:
        return False


def grant_trust(path: Path, content: bytes) -> str:
    """Record consent to these bytes at this path, in place of any earlier one. Returns their SHA-256."""
    if os.environ.get("KATA_RUN"):
        raise KataError("Only a person can grant trust, and KATA_RUN is set.", "Ask a human.", code="human-required")
    with writing(_consent_file(path).parent):
        disk.replace_file(_consent_file(path), json.dumps(_consent(path, content), indent=2).encode() + b"\n")
    return digest(content)


def _consent(path: Path, content: bytes) -> dict[str, str]:
    return {"path": str(path.resolve()), "sha256": digest(content)}


def _consent_file(path: Path) -> Path:
    from platformdirs import user_state_path

    # A file for each path needs no lock.
    return user_state_path("kata", appauthor=False) / "trusted" / f"{digest(os.fsencode(path.resolve()))}.json"
