"""Let `kata init` start afresh where `.kata/` has been deleted."""

import shlex
from pathlib import Path

from kata import now, warn, writing
from kata_plugins.git.api import NO_HOOKS, Git
from kata_plugins.records.layout import all_records
from kata_plugins.records.mirror import Mirror
from kata_plugins.records.ref import Ref


def set_earlier_project_aside(root: Path) -> None:
    """If the folder has no `.kata/`, keep an earlier one from coming back. Its files are moved, and not deleted."""
    mirror = Mirror.of(root / ".kata")
    if mirror is None or mirror.kata_dir.exists():
        return
    ref = Ref(mirror)
    if not ((mirror.path / "config.json").exists() or all_records(mirror.path) or ref.exists()):
        return
    aside = mirror.git_dir / "kata" / "earlier" / f"{mirror.name}-{now():%Y%m%dT%H%M%S%fZ}"
    with writing(mirror.path), mirror.lock():
        if ref.exists():
            if not mirror.last_stamp():
                ref.fill_copy()
            # With the ref, a sync would take the records for removed ones, and remove them from every clone.
            Git(mirror.top).run(*NO_HOOKS, "update-ref", "-d", ref.name)
        aside.parent.mkdir(exist_ok=True)
        mirror.path.rename(aside)
    now_here = shlex.quote(str(mirror.kata_dir))
    warn(
        "This folder had a project before, and kata starts afresh. To go on with the earlier one instead, run: "
        f"rm -r {now_here} {shlex.quote(str(mirror.path))} && mv {shlex.quote(str(aside))} {now_here}"
    )
