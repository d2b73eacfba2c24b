"""Cycles, goals and proposals in `kata ui`, over plain HTTP."""

import re
import time
from html import unescape

import pytest

from kata import MethodChange, Project, Proposal, Store
from kata_plugins.ui.cycle_pages import cycle_page
from kata_plugins.ui.proposals_page import proposals_page
from kata_plugins.ui.visit import Visit
from support.goal import GoalTeam, plan_of
from support.history import History

CYCLE = "/cycles/latest"


def send(ui, path, action, status=200, **fields):
    """Send the page's first form for an action, and return what the page says to that."""
    reply = ui.request(path, ui.form(path, action) | fields)
    said = unescape(re.search(r'<p id="outcome"[^>]*>([^<]+)', reply.text)[1])
    assert reply.status == status, said
    return said


def wait_for(ui, path, words):
    deadline = time.monotonic() + 240
    while words not in (page := ui.text(path)):
        assert time.monotonic() < deadline, page
        time.sleep(0.5)
    return page


def latest(kata):
    return kata.project().cycles.get("latest")


def test_a_cycle_is_made_once_and_its_name_and_limits_are_changed_or_taken_away(kata, ui):
    form = ui.form("/cycles", "new-cycle") | {"name": "First", "tokens": "5000"}
    assert ui.request("/cycles", form, Cookie=None).status == 401
    assert ui.request("/cycles", form, Origin="null").status == 403
    assert [ui.request("/cycles", form).status for _ in range(2)] == [200, 409]
    assert (latest(kata).name, latest(kata).budget.token_budget) == ("First", 5000)
    for slip in ({"tokens": "1.5"}, {"tokens": "inf"}, {"cost": "0"}, {"cost": "lots"}, {"reserve": "101"}):
        assert re.match(r"The \w+ must be a", send(ui, CYCLE, "edit-cycle", 409, **slip))
    send(ui, CYCLE, "edit-cycle", name="Second", cost="2.5", reserve="0")
    cycle = latest(kata)
    assert (cycle.name, cycle.cooldown_reserve) == ("Second", 0)
    assert (cycle.budget.token_budget, cycle.budget.cost_budget) == (None, 2.5)


def test_a_bet_has_the_default_kata_shows_its_whole_text_and_is_edited_and_removed(kata, ui):
    send(ui, "/cycles", "new-cycle")
    assert send(ui, CYCLE, "add-bet", 409, text=" \n") == "Write what is to be done."
    send(ui, CYCLE, "add-bet", text="Export CSV\nWith a <b>header</b> row")
    [bet] = latest(kata).bets
    assert bet.kata == kata.project().cycles.choose_kata()
    assert "With a &lt;b&gt;header&lt;/b&gt; row" in ui.request(CYCLE).text

    send(ui, CYCLE, "edit-bet", text="Export TSV\nWith tabs", kata="quick", appetite="30")
    [bet] = latest(kata).bets
    assert (bet.label, bet.prompt, str(bet.kata), bet.appetite) == ("Export TSV", "Export TSV\nWith tabs", "quick", 30)

    kata.json("cycle", "add-bet", "latest", "Link to it", "--after", bet.id)
    send(ui, CYCLE, "remove-bet")
    assert [(one.label, one.after) for one in latest(kata).bets] == [("Link to it", None)]


def test_a_full_cycle_refuses_a_proposal_with_advice_that_the_pages_can_follow(kata, ui):
    kata.start("One", "Two")
    kata.json("cooldown", "latest")
    kata.json("cycle", "new", "--budget", 1000)
    kata.json("cycle", "add-bet", "latest", "Large", "--kata", "quick", "--appetite", 90)
    kata.json("cycle", "start", "latest")
    full = latest(kata).id
    said = send(ui, "/proposals", "accept", 409, cycle=full)
    assert "is full" in said
    assert "lower a bet's appetite or the reserve. Or use a new cycle." in said
    send(ui, CYCLE, "edit-bet", appetite="85")
    assert "Only 5%" in send(ui, "/proposals", "accept", 409, cycle=full, appetite="6")
    send(ui, "/proposals", "accept", cycle=full)
    assert [bet.appetite for bet in latest(kata).bets] == [85, 5]
    assert '<option value="new">' in ui.text("/proposals")
    send(ui, "/proposals", "accept", cycle="new")
    assert (latest(kata).state, len(latest(kata).bets)) == ("planning", 1)


def test_closing_asks_about_unfinished_bets_then_shows_the_proposals_and_plans_the_next_cycle(kata, ui):
    kata.start("Keep me", "Drop me")
    closed = latest(kata)
    path, dropped = f"/cycles/{closed.id}", f"outcome-{closed.bets[1].id}"
    assert dropped in ui.text(path)
    send(ui, path, "close-cycle", **{dropped: "abandoned"})
    assert (latest(kata).state, [bet.outcome for bet in latest(kata).bets]) == ("complete", ["pending", "abandoned"])
    page = ui.text(path)
    assert kata.project().cooldowns.get(closed.id).report.summary in page
    assert "Start: Keep me" in page
    form = ui.form(path, "next-cycle")
    assert [ui.request(path, form).status for _ in range(2)] == [200, 409]
    assert "Start: Keep me" in [bet.label for bet in latest(kata).bets]


def test_a_cycle_whose_file_is_cut_short_is_listed_as_damaged(kata, ui):
    kata.json("cycle", "new", "--name", "Sound")
    kata.json("cycle", "new", "--name", "Cut")
    file = kata.project().store.cycle_file(latest(kata).id)
    assert "damaged" not in ui.text("/cycles")
    file.write_text(file.read_text()[:40])
    page = ui.text("/cycles")
    assert all(words in page for words in ("damaged", file.name, "Sound"))
    send(ui, "/cycles", "new-cycle")


def test_an_applied_change_is_undone_unless_it_was_edited_since(kata, ui):
    before, change = kata.project().config.execution.attempts, MethodChange(config={"execution.attempts": 7})
    kata.project().proposals.add(Proposal(description="Try", rationale="So", priority="low", source="t", change=change))
    send(ui, "/proposals", "apply")
    send(ui, "/proposals", "undo")
    assert kata.project().config.execution.attempts == before
    assert "Undo the change" not in ui.text("/proposals")
    send(ui, "/proposals", "apply")
    kata.project().configure({"execution": {"attempts": 8}})
    said = send(ui, "/proposals", "undo", 409)
    assert "edited since" in said
    assert "kata " not in said


def test_proposals_are_shown_without_reading_old_cycles_until_a_record_changes(kata, monkeypatch):
    history = History(kata)
    history.finish(*history.start("Old"))
    history.cool()
    [run] = history.start("New")
    gap = history.gap(run, "No step checks the migration", "high")
    history.cool()
    newest, read, cycle = latest(kata).id, set(), Store._read_cycle
    time.sleep(2.1)  # Only what has stood for a while is kept.

    def visit_all():
        pages = (cycle_page, proposals_page)
        return [page(Visit(Project(kata.root), newest, {})) for page in pages][-1]["proposals"].items

    proposed = visit_all()
    monkeypatch.setattr(Store, "_read_cycle", lambda store, cycle_id: read.add(cycle_id) or cycle(store, cycle_id))
    assert (visit_all(), read) == (proposed, set())
    history.project.runs.fail(run, reason="No")
    history.project.gaps.resolve(gap.id)
    assert visit_all() == kata.project().proposals.all() != proposed


@pytest.fixture
def team(kata, tmp_path_factory):
    team = GoalTeam(kata, tmp_path_factory.mktemp("team") / "desk")
    team.configure(execution={"command": team.worker})
    team.commit()
    return team


def test_starting_a_cycle_has_the_chosen_worker_do_its_bets(kata, team, ui):
    send(ui, "/cycles", "new-cycle")
    send(ui, CYCLE, "add-bet", text="Add cart", kata="quick")
    send(ui, CYCLE, "start-cycle", 409, worker="rm -r")
    assert latest(kata).state == "planning"
    send(ui, CYCLE, "start-cycle", worker="config")
    wait_for(ui, CYCLE, "<h2>Needs you")
    assert [call["name"] for call in team.calls()] == ["cart"]


def test_a_goals_plan_is_read_sent_back_and_approved_and_then_its_bets_land_and_are_reviewed(kata, team, ui):
    team.script(plans=[plan_of(("model", "")), plan_of(("model", ""), ("cart", "model"))])
    team.plan()
    assert "Write the module model." in ui.text(CYCLE)
    send(ui, CYCLE, "reject", text="It needs a cart")
    assert "after Add model" in wait_for(ui, CYCLE, "Write the module cart.")

    unread = ui.form(CYCLE, "approve")
    team.draft.write_text(team.draft.read_text() + "\n## Notes\nKeep it small.\n")
    assert ui.request(CYCLE, unread).status == 409
    assert "Keep it small." in ui.text(CYCLE)
    assert "+Keep it small." in ui.request(CYCLE, ui.form(CYCLE, "approve")).text
    send(ui, CYCLE, "approve")
    page = wait_for(ui, CYCLE, "proved</b> A2")
    assert "2 of 2 bets have landed" in page
    assert (kata.root / "cart.py").exists()
    assert [call["name"] for call in team.calls()] == ["plan", "plan", "model", "cart", "review"]
