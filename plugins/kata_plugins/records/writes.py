"""Write a change to the mirror, even if git has removed its files the moment that they were written."""

import os
from contextlib import suppress

from kata_plugins.records.mirror import Mirror


def mirror_writes(mirror: Mirror, writes: list[tuple[str, str, str]]) -> None:
    """Make the copy hold these writes, as `kata_after_write` gives them. The caller holds its lock."""
    added: dict[str, bytes] = {}
    for kind, name, text in writes:
        if kind == "append":
            added[name] = added.get(name, b"") + text.encode()
        elif kind == "remove":
            for root in (mirror.path, mirror.kata_dir):  # A reader may just have put it back.
                (root / name).unlink(missing_ok=True)
        else:
            mirror.keep(name)
            if kind == "replace" and mirror.read(name) != text.encode():
                mirror.write(name, text.encode())
    for name, lines in added.items():
        _mirror_lines(mirror, name, lines)


def _mirror_lines(mirror: Mirror, name: str, lines: bytes) -> None:
    if not (mirror.path / name).exists():
        mirror.keep(name)
    elif not mirror.is_same(name):
        from kata_plugins.records.restore import join_logs

        with suppress(FileNotFoundError):
            join_logs(mirror, name)
    if not _ends_with(mirror, name, lines):
        present = (mirror.read(name) or b"").splitlines()
        missing = [line for line in lines.splitlines() if line not in present]
        mirror.write(name, b"\n".join([*present, *missing, b""]))


def _ends_with(mirror: Mirror, name: str, lines: bytes) -> bool:
    with suppress(FileNotFoundError), (mirror.path / name).open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - len(lines)))
        return log.read() == lines
    return False
