"""Read an artifact's text however it was saved."""

import json
from pathlib import Path
from typing import TextIO

_CHUNK_CHARACTERS = 65_536
#: Byte-order marks and zero-width spaces, which `str.strip` keeps.
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b")


def read_text(file: Path) -> str:
    with _open_text(file) as text:
        return text.read()


def is_blank(file: Path) -> bool:
    with _open_text(file) as text:
        while chunk := text.read(_CHUNK_CHARACTERS):
            if chunk.translate(_INVISIBLE).strip():
                return False
    return True


def _open_text(file: Path) -> TextIO:
    """An artifact may hold any bytes, so those that are not text are replaced and not refused."""
    with file.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    return file.open(encoding=encoding, errors="replace")
