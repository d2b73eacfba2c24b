"""Give kata the index that knows of links, similar wordings and resolving proposals."""

from collections.abc import Sequence

from kata import Cycle, GapIndex, Store, hookimpl
from kata_plugins.gaps.resolutions import Resolutions


@hookimpl
def kata_gap_index(store: Store, cycles: Sequence[Cycle]) -> GapIndex:
    return Resolutions(store, cycles)
