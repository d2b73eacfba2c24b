import os
from pathlib import Path

import click
from release.surface import collect, commands, through_fields

PINNED = Path(__file__).with_name("surface.txt")


def test_public_surface_keeps_every_pinned_line_and_pins_every_new_one(tmp_path):
    pinned, found = set(PINNED.read_text().splitlines()), collect(tmp_path)
    gone = "\n".join(sorted(pinned - found - through_fields()))
    assert not gone, f"Removed or renamed, against docs/compatibility.md:\n{gone}"
    if os.environ.get("RECORD_SURFACE"):
        PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned | found)), newline="\n")
    added = "\n".join(sorted(found - set(PINNED.read_text().splitlines())))
    assert not added, f"To promise these, run `RECORD_SURFACE=1 .venv/bin/pytest tests/release`:\n{added}"


def test_every_command_has_its_json_keys_pinned():
    pinned = PINNED.read_text()
    leaves = [name for name, command in commands().items() if not isinstance(command, click.Group)]
    # `mcp` and `ui` are servers, and `schema` prints JSON Schema. `demo` is slow, so its own test names its keys.
    # Those of `fleet` need a server, so the fleet's tests name theirs.
    unpinned = {name for name in leaves if f"\njson {name} " not in pinned}
    assert unpinned == {f"kata {name}" for name in ("demo", "mcp", "schema", "ui", "fleet status", "fleet worker")}
