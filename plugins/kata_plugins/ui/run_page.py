"""Gather a run's page: its card, diff, artifacts, decisions, spending, log and timeline."""

from dataclasses import dataclass

from kata import Decision, DecisionOutcome
from kata_plugins.drive.api import read_newest_log
from kata_plugins.git.api import one_look
from kata_plugins.report.api import describe_run, gather_run
from kata_plugins.ui.artifacts import show_artifact
from kata_plugins.ui.card import read_card
from kata_plugins.ui.changes import read_changes
from kata_plugins.ui.controls import controls_of
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit

#: The page has its own sections for the others of the run's report.
_FROM_THE_REPORT = ("Verdict and rounds", "Approvals", "Rejections", "Questions", "Gaps")


@dataclass(frozen=True)
class Rateable:
    decision: Decision
    rating: DecisionOutcome | None
    stamp: str


@one_look()
def run_page(visit: Visit) -> dict[str, object]:
    project = visit.project
    card = read_card(project, visit.id)
    run, folder = card.run, project.runs.folder(card.run.id)
    facts = gather_run(project, run.id)
    report, cycle = describe_run(facts), project.cycles.get(run.cycle_id)
    artifacts = visit.portion("artifacts", list(folder.artifacts())[::-1], 10)
    current = {artifact.id for artifact in folder.current_artifacts()}
    decisions, ratings = visit.portion("decisions", list(folder.decisions()), 20), folder.outcomes()
    return {
        "card": card,
        "controls": controls_of(project, card.standing),
        "report": report,
        "cycle": cycle,
        "parts": [part for part in report.sections if part.title in _FROM_THE_REPORT and part.rows],
        "changes": read_changes(visit, run.id),
        "artifacts": artifacts,
        "shown_artifacts": [show_artifact(folder, one, is_superseded=one.id not in current) for one in artifacts.items],
        "decisions": decisions,
        "rateable": [Rateable(one, ratings.get(one.id), stamp(ratings.get(one.id))) for one in decisions.items],
        "timeline": visit.portion("timeline", list(folder.events())[::-1], 100),
        "log": read_newest_log(folder),
        "appetite": next((bet.appetite for bet in cycle.bets if bet.id == run.bet_id), None),
        "spend": facts.spend,
        "spend_text": next((part.summary for part in report.sections if part.title == "Spend"), None),
    }
