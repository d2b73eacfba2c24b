"""What a cooldown prints, and what someone who only ever types `begin` meets."""

import re
import shlex

import pytest

from kata import MethodChange, Proposal, Section, hookimpl
from kata_plugins.commands.cooldown_screen import screen
from support.history import History, made


def begin(kata, text):
    return kata.json("begin", text)["runId"]


def finish(kata, text, *options):
    run = begin(kata, text)
    kata.json("done", run, "--summary", "Done", *options)
    return run


def commands(text):
    return re.findall(r"^   (kata .*)$", text, re.MULTILINE)


def listed(kata):
    return [one["description"] for one in kata.json("proposal", "list", "--status", "open")]


class Analyzer:
    def __init__(self, *proposals):
        self.proposals = proposals

    @hookimpl
    def kata_analyze(self):
        return self.proposals


def proposal(text, priority="medium", **fields):
    return Proposal.build(**{"description": text, "rationale": text, "priority": priority, "source": "ours", **fields})


def test_the_screen_leads_with_the_number_and_stays_short_whatever_the_titles(kata):
    kata.start("Search", name="N" * 500)
    project = kata.project(ours=Analyzer(*(proposal(f"{n} {'long ' * 900}") for n in range(40))))
    result = project.cooldowns.run("latest")
    result = result.replace(sections=[Section(title="Merged as delivered", summary="3 of 4. " * 500)])
    text = screen(project, project.cycles.get("latest"), result, dry_run=False)
    assert text.startswith("3 of 4.") and "36 more: kata proposal list" in text
    assert len(commands(text)) == 5
    assert len(text) <= 2000 - len(f"Cycle {'N' * 30} is still active. To close it too: kata cooldown 12345678\n\n")


def test_the_screen_shows_fewer_proposals_when_five_would_not_fit(kata):
    kata.start("Search")
    ready = {"change": MethodChange(learnings={"build": "Test first."}), "trial_kata": "a-long-name-" * 5}
    project = kata.project(ours=Analyzer(*(proposal(f"{n} {'long ' * 40}", **ready) for n in range(6))))
    result = project.cooldowns.run("latest")
    result = result.replace(sections=[Section(title="Merged as delivered", summary="3 of 4. " * 50)])
    text = screen(project, project.cycles.get("latest"), result, dry_run=False)
    assert len(text) < 1900 and len(commands(text)) == 4 and "3 more" in text


def test_no_list_offers_to_apply_a_setting_that_it_does_not_show_whole(kata):
    kata.start("Search")
    script = "sh lint.sh\nsh more.sh"
    ready = proposal(f"Add `{script}`", rationale="CI", change=MethodChange(config={"project.checks.lint": script}))
    kata.project(ours=Analyzer(ready)).cooldowns.run("latest")
    assert "kata proposal show " in kata("proposal", "list").out


def test_a_ready_change_comes_first_and_each_command_runs_as_printed(kata):
    kata.start("Search")
    ready = proposal("Ready", change=MethodChange(learnings={"build": "Test first."}))
    project = kata.project(ours=Analyzer(proposal("Work", "high"), proposal("Vague", "low", needs_draft=True), ready))
    text = screen(project, project.cycles.get("latest"), project.cooldowns.run("latest"), dry_run=False)
    assert [command.split()[2] for command in commands(text)] == ["apply", "accept", "accept", "show"]
    assert [kata.follow(command).code for command in commands(text)] == [0] * 4


def test_a_draft_is_offered_once_a_worker_is_known(kata):
    finish(kata, "Search", "--gap", "high", "No load test")
    kata.project().configure({"execution": {"command": "sh -c 'echo Test the load. >> prompts/extra.md'"}})
    [command] = commands(kata("cooldown").out)
    assert command.startswith("kata proposal draft ")
    assert "Test the load." in kata.follow(command).data["diff"]


@pytest.mark.parametrize(("config", "flag"), [({}, " --executor NAME"), ({"execution": {"command": "true"}}, "")])
def test_an_accepted_bet_asks_for_a_worker_unless_the_config_names_one(kata, config, flag):
    finish(kata, "Search", "--defect", "high", "Drops a row")
    kata.project().configure(config)
    [fix] = kata.json("cooldown")["proposals"]
    assert re.search(rf"kata run drive \w+{flag}$", kata("proposal", "accept", fix["id"]).out)


def test_someone_who_only_begins_meets_no_appetite_and_no_second_cycle(kata):
    run = begin(kata, "Search")
    for n in range(11):
        kata.json("gap", "record", run, f"Fault {n}", "--severity", "high", "--kind", "defect")
    kata.json("done", run, "--summary", "Done")
    results = [kata("cooldown"), kata("proposal", "list")]
    results += [kata("proposal", "accept", one["id"]) for one in kata.json("proposal", "list")]
    results += [kata("status"), kata("cooldown")]
    assert [result.code for result in results] == [0] * 15
    results += [kata("begin", "Login"), kata("status")]
    assert not re.search("appetite|cycle", "".join(result.out + result.err for result in results), re.IGNORECASE)


def test_a_run_that_is_open_at_the_cooldown_goes_on_and_is_counted_later(kata):
    run = begin(kata, "Search")
    first = kata.json("cooldown")
    assert first["proposals"] == []
    assert [row["id"] for row in kata.json("status")["runs"]] == [run]
    assert kata.json("next")["runId"] == begin(kata, "Search") == run
    kata.json("done", "--gap", "high", "No load test")
    finish(kata, "Login")
    assert "Address methodology gaps: Search" in kata("cooldown").out
    assert kata.project().cycles.get(first["report"]["cycleId"]).bets[0].outcome == "complete"
    assert kata.json("status")["runs"] == []


def test_a_bare_cooldown_with_no_active_cycle_or_several(kata):
    assert "kata begin" in kata.error("cooldown")["hint"]
    [first] = kata.start("Search", name="First")
    kata.start("Login", name="Second")
    assert kata.error("cooldown")["hint"].count("kata cooldown ") == 2
    kata.json("run", "fail", first, "--reason", "Stuck")
    assert [kata.json("cooldown")["report"]["cycleName"] for _ in range(3)] == ["First", "Second", "Second"]


def test_a_gap_in_five_runs_is_one_proposal(kata):
    history = History(kata)
    runs = history.start(*"ABCDE")
    for run in runs:
        history.gap(run, "No docs")
    history.finish(*runs)
    assert len(commands(kata("cooldown").out)) == 1
    assert listed(kata) == ["Close a recurring gap: No docs"]
    kata.json("proposal", "dismiss", kata.json("proposal", "list")[0]["id"])
    assert listed(kata) == []


def test_one_gate_that_several_runs_went_round_is_one_proposal(kata):
    history = History(kata)
    for run in history.start(*"ABC"):
        history.decide(run, 0.65, yolo=True)
    [only] = made(history.cool(), "bypass")
    assert len(only.related_bet_ids) == 3


def test_a_draft_that_stops_at_a_gate_prints_a_command_that_works(kata):
    finish(kata, "Search", "--gap", "high", "No load test")
    [found] = kata.json("cooldown")["proposals"]
    script = f"""if grep -q 'Use k6'; then echo 'Use k6.' > prompts/load.md
    else {shlex.join(kata.argv("ask"))} "$KATA_RUN" 'Which tool?'; fi"""
    worker = f"sh {kata.write('worker.sh', script)}"
    stopped = kata("proposal", "draft", found["id"], "--exec", worker)
    assert stopped.code and "Which tool?" in stopped.err
    [command] = re.findall(r"kata (?:proposal|reject|approve|run) .*", stopped.err)
    assert "Use k6." in kata.follow(command.replace("TEXT", "'Use k6'")).data["diff"]


@pytest.mark.parametrize("in_one_cycle", [True, False])
def test_linked_gaps_are_one_proposal(kata, in_one_cycle):
    finish(kata, "Search", "--gap", "low", "No docs")
    if not in_one_cycle:
        kata.json("cooldown")
    finish(kata, "Login", "--gap", "low", "The manual is silent")
    kata.json("cooldown")
    assert len(listed(kata)) == 2
    kata.json("gap", "link", *(gap["id"] for gap in kata.json("gap", "list")))
    kata.json("cooldown")
    [only] = listed(kata)
    assert only.startswith("Close a recurring gap")


def test_a_run_that_was_given_up_is_not_continued(kata):
    [run] = kata.start("Search")
    kata.json("run", "fail", run, "--reason", "too big")
    assert kata.json("cooldown")["proposals"] == []
    [asked_for] = kata.json("cooldown", "--outcome", "Search=abandoned")["proposals"]
    assert asked_for["description"] == "Reconsider: Search"


def cool_twice(kata, repeated, *only_first):
    """Return the first cooldown's copy of a proposal that a second cooldown makes again."""
    kata.json("cycle", "new", "--name", "First")
    first = kata.project(ours=Analyzer(repeated, *only_first)).cooldowns.run("latest")
    kata.json("cycle", "new")
    kata.project(ours=Analyzer(repeated)).cooldowns.run("latest")
    return next(one for one in first.proposals if one.description == repeated.description)


@pytest.mark.parametrize("verb", ["accept", "apply", "dismiss"])
def test_a_repeated_proposal_is_listed_once_and_settled_everywhere(kata, verb):
    change = MethodChange(learnings={"build": "Test first."}) if verb == "apply" else None
    old = cool_twice(kata, proposal("Again", change=change), proposal("Once"))
    assert listed(kata) == ["Again", "Once"]
    kata.json("proposal", verb, old.id)
    assert listed(kata) == ["Once"]
    assert len(kata.json("proposal", "list", "First", "--status", "open")) == 1
    assert [bet["description"] for bet in kata.json("cycle", "new", "--from", "First")["cycle"]["bets"]] == ["Once"]


def test_a_draft_is_kept_when_its_proposal_is_made_again(kata):
    project = kata.project(ours=Analyzer(proposal("Vague", needs_draft=True)))
    [old] = project.cooldowns.run(project.cycles.new().id).proposals
    project.method.attach(old.id, MethodChange(learnings={"build": "Test first."}))
    project.cooldowns.run(project.cycles.new().id)
    [new] = kata.json("proposal", "list")
    assert new["change"]["learnings"] == {"build": "Test first."}
    kata.json("proposal", "apply", new["id"])


def test_a_proposal_lapses_after_ten_cooldowns_without_it(kata):
    project = kata.project(ours=Analyzer(proposal("Old")))
    project.cooldowns.run(project.cycles.new().id)
    project = kata.project()
    for _ in range(10):
        assert listed(kata) == ["Old"]
        project.cooldowns.run(project.cycles.new().id)
    assert listed(kata) == []


def test_the_next_cycle_gets_a_goal_once(kata):
    history = History(kata)
    [run] = history.start("Search")
    history.project.gaps.record(run, "Drops a row", severity="high", kind="defect")
    history.finish(run)
    other, _ = history.start("Login", accept=made(history.cool(), "defect"))
    history.project.gaps.record(other, "Drops a row", severity="high", kind="defect")
    history.finish(other)
    history.cool()
    assert [bet.label for bet in history.project.cycles.draft("latest").cycle.bets] == ["Start: Fix: Drops a row"]


def test_a_change_to_the_method_never_becomes_a_bet(kata):
    history = History(kata)
    [run] = history.start("Search")
    history.gap(run, "No docs")
    history.decide(run, 0.2, yolo=True)
    history.finish(run)
    proposals = history.cool().proposals
    assert {one.source for one in proposals} == {"run-gap", "low-confidence", "bypass"}
    for one in proposals:
        assert kata.error("proposal", "accept", one.id)["hint"].endswith(f"kata proposal draft {one.id[:8]}")
    assert kata.json("cycle", "new", "--from", "latest")["cycle"]["bets"] == []
