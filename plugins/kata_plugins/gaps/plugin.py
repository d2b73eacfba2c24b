"""Give kata the index that knows of links, similar wordings and resolving proposals."""

from kata import Cycle, GapIndex, Store, hookimpl
from kata_plugins.gaps.resolutions import Resolutions


@hookimpl
def kata_gap_index(store: Store, cycles: list[Cycle]) -> GapIndex:
    return Resolutions(store, cycles)
