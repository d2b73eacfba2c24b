"""Pass a change on to the kept copy, even if git has removed its files the moment that they were written."""

import os
from contextlib import suppress

from kata_plugins.records.kept import Kept


def pass_on(kept: Kept, writes: list[tuple[str, str, str]]) -> None:
    """Make the copy hold these writes, as `kata_after_write` gives them. The caller holds its lock."""
    added: dict[str, bytes] = {}
    for kind, name, text in writes:
        if kind == "append":
            added[name] = added.get(name, b"") + text.encode()
        elif kind == "remove":
            for root in (kept.path, kept.kata_dir):  # A reader may just have put it back.
                (root / name).unlink(missing_ok=True)
        else:
            kept.keep(name)
            if kind == "replace" and kept.read(name) != text.encode():
                kept.write(name, text.encode())
    for name, lines in added.items():
        _pass_on_lines(kept, name, lines)


def _pass_on_lines(kept: Kept, name: str, lines: bytes) -> None:
    if not (kept.path / name).exists():
        kept.keep(name)
    elif not kept.is_same(name):
        from kata_plugins.records.restore import join_logs

        with suppress(FileNotFoundError):
            join_logs(kept, name)
    if not _ends_with(kept, name, lines):
        present = (kept.read(name) or b"").splitlines()
        missing = [line for line in lines.splitlines() if line not in present]
        kept.write(name, b"\n".join([*present, *missing, b""]))


def _ends_with(kept: Kept, name: str, lines: bytes) -> bool:
    with suppress(FileNotFoundError), (kept.path / name).open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - len(lines)))
        return log.read() == lines
    return False
