"""Write a run's state files again once two versions of its logs have been merged."""

import json

from kata import KataError, RunFolder, read_events, to_json, warn
from kata_plugins.records.merge import encoded
from kata_plugins.records.mirror import Mirror


def rebuild_views(mirror: Mirror, run_id: str) -> None:
    """Make the state files show the run's events. The caller holds the mirror's lock."""
    folder = RunFolder(mirror.path / "runs" / run_id)  # Git may still be removing the project's own files.
    if not (folder.event_log.exists() and any("state" in event for event in read_events(folder.event_log))):
        return  # A run in an older format has no other record than its state files.
    try:
        views = folder.views(list(folder.decisions()))
    except KataError as error:
        warn(error.message)
        return
    contents = {file: encoded(to_json(view)) for file, view in views.items()}
    if folder.bypass_log.exists():
        lines = [json.dumps(one, ensure_ascii=False, separators=(",", ":")) + "\n" for one in folder.fold().bypasses]
        contents[folder.bypass_log] = "".join(lines).encode(errors="backslashreplace")
    for file, content in contents.items():
        name = file.relative_to(mirror.path).as_posix()
        if mirror.read(name) != content:
            mirror.write(name, content)
