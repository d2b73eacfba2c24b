"""The hook by which `kata cycle new --from` chooses proposals."""

from collections.abc import Sequence

from kata import Config, Cycle, Proposal, hookspec


@hookspec(firstresult=True)
def kata_draft_cycle(
    proposals: list[Proposal], room: float, cycle: Cycle, settings: object, config: Config
) -> Sequence[Proposal] | None:
    """Choose which open proposals of a finished `cycle` become the bets of the next. The first result wins."""
