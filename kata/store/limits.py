"""Sizes past which input is refused. Each is far above real use."""

from pathlib import Path

MIB = 1024 * 1024
JSON_FILE_BYTES = 32 * MIB
#: JSON with comments goes through a far slower parser.
RELAXED_JSON_BYTES = 256 * 1024
#: Each costs twenty times its bytes in memory. A file as kata writes it reaches the size limit first.
JSON_CONTAINERS = 3_000_000
#: In the config, a step, a flavor or a kata, where each value is checked and may draw a warning.
HAND_WRITTEN_VALUES = 100_000
LOG_LINE_BYTES = MIB
NESTING_DEPTH = 64
#: Records are kept in git, and forges refuse files that are much larger.
ARTIFACT_BYTES = 32 * MIB
LOCK_WAIT_SECONDS = 60.0


def size(count: int) -> str:
    return f"{count // MIB} MiB" if count >= MIB else f"{count // 1024} KiB"


def line_bytes(log: Path) -> int:
    """Return the limit for one line of a log. An event may hold a run's whole state, so it gets that of a file."""
    return JSON_FILE_BYTES if log.name == "events.jsonl" else LOG_LINE_BYTES
