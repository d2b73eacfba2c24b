"""The hook by which another plugin has a trial's replays made on other machines."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kata import hookspec

if TYPE_CHECKING:
    from kata_plugins.trials.replay import Replayer


@hookspec(firstresult=True)
def kata_fleet_replayer(local: Replayer, options: Mapping[str, Any]) -> Replayer | None:
    """First result: the replayer that `method trial --fleet` uses in place of `local`.

    `options` has the flags `address` and `remote`, and `say(text)` to report progress.
    """
