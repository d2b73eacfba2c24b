"""Keep what a program prints: with its secrets masked, and within a size limit."""

import codecs
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock, Thread

from kata_plugins.processes.masking import StreamMasker

LOG_BYTES = 8 * 1024 * 1024
#: Of a longer output, a log keeps this much of the start and at least this much of the end.
_KEPT_BYTES = LOG_BYTES // 4
_TAIL_BYTES = 4000
_READ_BYTES = 64 * 1024
#: How long to wait for the end of a pipe. Only a daemon that still holds it makes kata wait at all.
_LAST_OUTPUT_SECONDS = 1.0


class OutputLog:
    """A log that masks secrets and never passes 8 MiB: it keeps the start and the end, with a marker between.

    It can be read while it is written, a whole line at a time. With no `path`, only `tail` is kept.
    The secrets in `env` and in the `.env` files of `folder` are masked besides those of kata's own environment.
    """

    def __init__(self, path: Path | None, env: Mapping[str, str] | None = None, folder: Path | None = None) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._masker = StreamMasker(env or {}, folder)
        self._file = path.open("w+b") if path else None
        self._written = 0
        self._tail = b""

    @property
    def tail(self) -> str:
        """The last 4,000 bytes."""
        return self._tail.decode(errors="replace").strip()

    def write(self, data: bytes) -> None:
        """Add output, which may stop in the middle of a line or a character."""
        for start in range(0, len(data), _READ_BYTES):
            self._store(self._masker.feed(self._decoder.decode(data[start : start + _READ_BYTES])))

    def close(self) -> None:
        """Store the last line even if it is unfinished, and close the file."""
        try:
            self._store(self._masker.feed(self._decoder.decode(b"", final=True)) + self._masker.finish())
        finally:
            if self._file:
                self._file.close()

    def _store(self, text: str) -> None:
        data = text.encode(errors="surrogateescape")
        self._tail = (self._tail + data)[-_TAIL_BYTES:]
        if self._file is None:
            return
        if self._file.tell() + len(data) > LOG_BYTES:
            self._file.seek(-_KEPT_BYTES, os.SEEK_CUR)
            end = self._file.read(_KEPT_BYTES)
            self._file.seek(_KEPT_BYTES)
            self._file.write(f"\n[kata left out {self._written - 2 * _KEPT_BYTES:,} bytes here]\n".encode() + end)
            self._file.truncate()
        self._file.write(data)
        self._file.flush()
        self._written += len(data)


@contextmanager
def piped_to(take: Callable[[bytes], None]) -> Iterator[int]:
    """Yield the writing end of a pipe. Another thread gives `take` what arrives, until the block ends."""
    reading, writing = os.pipe()
    taking, is_wanted = Lock(), True
    failures: list[Exception] = []

    def read() -> None:
        try:
            while data := os.read(reading, _READ_BYTES):
                with taking:
                    if is_wanted:
                        take(data)
        except Exception as error:
            failures.append(error)
        finally:
            os.close(reading)

    reader = Thread(target=read, daemon=True)
    reader.start()
    try:
        yield writing
    finally:
        os.close(writing)
        reader.join(_LAST_OUTPUT_SECONDS)
        with taking:
            is_wanted = False
    if failures:
        raise failures[0]
