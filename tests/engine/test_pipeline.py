import pytest

from kata import DROP, Evidence
from support.plugins import add_file, analyzer, idea, plugin, ranked


def test_the_higher_priority_duplicate_survives_with_the_bets_and_evidence_of_both(kata):
    facts = [Evidence(kind="gap", text=str(number)) for number in range(12)]
    low = idea(" fix it", related_bet_ids=["a"], evidence=facts[4:])
    high = idea("Fix It", priority="high", related_bet_ids=["b"], evidence=facts[:6])
    [kept] = ranked(kata, low, high).proposals
    assert (kept.description, kept.priority, kept.related_bet_ids) == ("Fix It", "high", ["b", "a"])
    assert (kept.evidence, kept.evidence_total) == (facts[:10], 12)


def test_adjustments_chain_from_the_most_local_and_come_before_sorting(kata):
    inner = plugin(adjust_proposal=lambda proposal: proposal.replace(description=proposal.description + "1"))
    raises = plugin(
        adjust_proposal=lambda proposal: {"B": proposal.replace(priority="high"), "C": DROP}.get(proposal.description)
    )
    result = ranked(kata, idea("A"), idea("B"), idea("C"), inner=inner, local=raises)
    assert [(p.description, p.priority) for p in result.proposals] == [("B1", "high"), ("A1", "low")]


def test_identity_is_stamped_by_kata_and_survives_a_change_of_rules(kata):
    given = idea("A", id="mine", plugin="other", status="accepted")
    [first] = ranked(kata, given).proposals
    rules = plugin(
        adjust_proposal=lambda proposal: proposal.replace(description="B", id="x"), proposal_key=lambda: "key"
    )
    [second] = kata.project(ideas=plugin(analyze=lambda: given), rules=rules).cooldowns.run("latest").proposals
    assert (len(first.id), first.plugin, first.status) == (36, "ideas", "open")
    assert (second.id, second.description) == (first.id, "B")


def test_returning_a_kept_key_merges_into_that_proposal(kata):
    near = plugin(
        proposal_key=lambda proposal, kept: next((k for k in kept if k[0] == proposal.description[0].lower()), None)
    )
    result = ranked(kata, idea("Apple"), idea("Bean"), idea("Apricot"), near=near)
    assert [p.description for p in result.proposals] == ["Apple", "Bean"]


@pytest.mark.filterwarnings("ignore:Plugin 'bad'")
@pytest.mark.parametrize("hook", ["adjust_proposal", "proposal_key", "proposal_rank"])
@pytest.mark.parametrize("rule", [lambda: 1 / 0, lambda: ["rubbish"], lambda proposal: proposal.evidence.clear()])
def test_when_a_rule_fails_the_built_in_one_answers(kata, hook, rule):
    ideas = idea("A"), idea("B", source="run-gap"), idea("a")
    result = ranked(kata, *ideas, bad=plugin(**{hook: rule}))
    assert [p.description for p in result.proposals] == ["B", "A"]
    assert [(d.plugin, d.hook) for d in result.diagnostics] == [("bad", f"kata_{hook}")]


def test_explain_says_who_made_changed_dropped_merged_and_ranked(kata):
    kata.start()
    kata.project().configure({"proposals": {"sourceOrder": ["team"], "priorityBySource": {"team": "high"}}})
    add_file(kata, "ideas", analyzer("return [idea('Keep'), idea('keep'), idea('Noise')]"))
    add_file(
        kata,
        "rules",
        "@hookimpl\ndef kata_adjust_proposal(proposal):\n return DROP if proposal.description == 'Noise' else None",
    )
    told = {e["description"]: e for e in kata.json("cooldown", "latest", "--explain")["explanations"]}
    assert [told[name]["fate"] for name in ("Keep", "keep", "Noise")] == ["kept", "merged", "dropped"]
    assert told["Keep"]["history"] == [
        "Made by ideas, at low priority.",
        "Changed by proposal-rules: priority from 'low' to 'high'.",
        "Ranked 0 by proposal-rules; lower comes first among high-priority proposals.",
        f"Took over 'keep' ({told['keep']['id'][:8]}, from ideas): proposal-rules gave them the same key.",
    ]
    assert "Dropped by rules." in kata("cooldown", "latest", "--explain").out
    assert "explanations" not in kata.json("cooldown", "latest")


@pytest.mark.parametrize("first", [[], [idea("Everything", priority="high")]], ids=["alike", "under another"])
def test_no_dedup_rule_loses_unfinished_work(kata, first):
    for run in kata.start("refunds", "capture"):
        kata.json("stage", "start", run)
    project = kata.project(
        greedy=plugin(
            proposal_key=lambda: "all", analyze=lambda: first, proposal_rank=lambda proposal: len(proposal.source)
        )
    )
    project.cooldowns.run("latest", strict=True)
    bets = [bet.description for bet in project.cycles.draft("latest").cycle.bets]
    assert bets[len(first) :] == ["Continue: refunds", "Continue: capture"]


def test_proposals_of_one_subject_that_continue_different_bets_get_ids_of_their_own(kata):
    twins = [idea("Go on", subject="rest", continues=bet) for bet in ("a", "b", "b")]
    one, other = ranked(kata, *twins).proposals
    assert (one.continues, other.continues, one.id != other.id) == ("a", "b", True)


def test_a_merged_rationale_speaks_for_the_evidence_of_both(kata):
    facts = [Evidence(kind="gap", text=text) for text in ("Slow", "Untested")]
    ideas = [idea("Fix", subject=fact.text, rationale=f"It is {fact.text}.", evidence=[fact]) for fact in facts]
    [kept] = ranked(kata, *ideas).proposals
    assert kept.rationale == "It is Slow. Also, for 'Fix': It is Untested."


def test_a_plugin_shapes_a_merge_but_cannot_lose_its_evidence_or_identity(kata):
    facts = [Evidence(kind="gap", text=text) for text in ("Slow", "Untested")]
    ideas = [idea("Fix", subject=fact.text, evidence=[fact], related_bet_ids=[fact.text]) for fact in facts]
    shaper = plugin(merge_proposals=lambda duplicate: idea(f"Both, with {duplicate.subject}", rationale="Two."))
    result = ranked(kata, *ideas, shaper=shaper)
    [kept] = result.proposals
    assert (kept.description, kept.rationale, kept.subject) == ("Both, with Untested", "Two.", "Slow")
    assert (kept.evidence, kept.related_bet_ids) == (facts, ["Slow", "Untested"])
    assert "Changed by shaper" in result.explanations[0].history[-1]
