"""Lead a cooldown with the share of bets that were merged as delivered."""

from collections.abc import Iterator

from kata import CooldownContext, Section, hookimpl
from kata_plugins.delivery.recent import recent_deliveries
from kata_plugins.delivery.section import delivery_section


@hookimpl(tryfirst=True)
def kata_report_sections(context: CooldownContext) -> Iterator[Section]:
    if section := delivery_section(recent_deliveries(context)):
        yield section
