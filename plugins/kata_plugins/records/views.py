"""Write a run's state files again once two versions of its logs have been merged."""

import json

from kata import KataError, RunFolder, read_events, to_json, warn
from kata_plugins.records.kept import Kept
from kata_plugins.records.merge import encoded


def rebuild_views(kept: Kept, run_id: str) -> None:
    """Make the state files show the run's events. The caller holds the copy's lock."""
    folder = RunFolder(kept.path / "runs" / run_id)  # Git may still be removing the project's own files.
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
        name = file.relative_to(kept.path).as_posix()
        if kept.read(name) != content:
            kept.write(name, content)
