"""A proposal's evidence, as a page shows it."""

from contextlib import suppress

from kata import Evidence, KataError, Project


def evidence_text(project: Project, item: Evidence) -> str:
    """A gap that several bets met has the same text each time, so its bet is named."""
    if item.kind == "gap" and item.cycle_id:
        with suppress(KataError):  # The cycle may be gone.
            for bet in project.cycles.get(item.cycle_id).bets:
                if bet.id == item.bet_id:
                    return f"{item.text} (in {bet.label})"
    return item.text
