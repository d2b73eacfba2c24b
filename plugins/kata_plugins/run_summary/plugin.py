"""Summarise each run. A large cycle's runs are read by several processes at once."""

from pathlib import Path

from kata import Bet, CooldownContext, RunSummary, hookimpl, warn
from kata_plugins.delivery.api import Deliveries
from kata_plugins.run_summary.read_ahead import ReadAhead
from kata_plugins.run_summary.tallies import summarise


@hookimpl
def kata_load_run_summary(bet: Bet, run_dir: Path, context: CooldownContext) -> RunSummary:
    found = context.once(ReadAhead).take(bet.id)
    summary, warnings = found or (summarise(bet, run_dir), [])
    for message in warnings:
        warn(message)
    return summary.model_copy(update={"delivery": context.once(_deliveries).of(bet)})


def _deliveries(context: CooldownContext) -> Deliveries:
    return Deliveries(context.kata_dir, context.cycle.bets)
