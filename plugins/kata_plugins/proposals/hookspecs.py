"""The hook by which `kata cycle new --from` chooses proposals."""

from collections.abc import Sequence

from kata import Config, Cycle, Proposal, hookspec


@hookspec(firstresult=True)
def kata_draft_cycle(
    proposals: list[Proposal], room: float, cycle: Cycle, settings: object, config: Config
) -> Sequence[Proposal] | None:
    """First result: which of a finished `cycle`'s open proposals become the bets of the next.

    `proposals` are in rank order, and `room` is the appetite that they may take, in percent.

        @hookimpl
        def kata_draft_cycle(proposals, room):
            return [proposal for proposal in proposals if proposal.suggested_appetite <= room][:1]
    """
