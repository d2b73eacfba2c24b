"""The first page: the box that starts work, and every open run by how it stands."""

from contextlib import suppress

from kata import KataError, Project
from kata_plugins.overview.api import Standing, open_standings, standing_of
from kata_plugins.ui.card import read_card
from kata_plugins.ui.controls import controls_of
from kata_plugins.ui.setting_up import settings_offered
from kata_plugins.ui.visit import Visit
from kata_plugins.ui.workers import workers

_CARDS_ON_A_PAGE = 10
_ROWS_ON_A_PAGE = 20
_LATE_CYCLES = 3
_LATE_MERGES = 5


def inbox_page(visit: Visit) -> dict[str, object]:
    project = visit.project
    standings = open_standings(project)
    damaged = {one.run_id: one.text for one in standings if one.kind == "damaged"}
    needing = [one for one in standings if one.state == "needs-you" and one.run_id not in damaged]
    working = [one for one in standings if one.state == "working"]
    portion = visit.portion("waiting", needing, _CARDS_ON_A_PAGE)
    others = visit.portion("others", [one for one in standings if one.state == "waiting"], _ROWS_ON_A_PAGE)
    cards, controls = {}, {}
    for standing in (*portion.items, *working, *others.items):
        try:
            controls[standing.run_id] = controls_of(project, standing)
            if standing.state == "needs-you" or standing.kind == "request":
                cards[standing.run_id] = read_card(project, standing.run_id)
        except Exception as error:  # Whatever is wrong with one run, the others must be shown.
            damaged[standing.run_id] = str(error)
    return {
        **settings_offered(project),
        "workers": workers(project),
        "portion": portion,
        "total": len(needing),
        "working": working,
        "others": others,
        "merged": _lately_merged(project),
        "cards": cards,
        "controls": controls,
        "damaged": damaged,
    }


def _lately_merged(project: Project) -> list[Standing]:
    """Return the newest merges of the cycles that were changed last. No other cycle is read."""
    store, changed_at = project.store, dict[str, float]()
    cycle_ids = sorted(store.cycle_ids(), key=lambda cycle_id: store.cycle_file(cycle_id).stat().st_mtime)
    for cycle_id in cycle_ids[-_LATE_CYCLES:]:
        with suppress(KataError, OSError):  # The cycles' page names what is damaged.
            folders = [store.run(bet.run_id) for bet in store.cycle(cycle_id).bets if bet.run_id]
            changed_at |= {one.id: one.event_log.stat().st_mtime for one in folders if one.run().landed_in}
    newest = sorted(changed_at, key=changed_at.__getitem__, reverse=True)[:_LATE_MERGES]
    return [one for one in (standing_of(project, run_id) for run_id in newest) if one.kind == "merged"]
