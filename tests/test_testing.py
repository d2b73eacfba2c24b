import pytest
from pydantic import BaseModel

from kata import KataError, Proposal, hookimpl, testing

make_project, make_summary, run_plugin = testing.make_project, testing.make_summary, testing.run_plugin


class Settings(BaseModel):
    verb: str = "Revisit"


class Revisit:
    @hookimpl
    def kata_settings_model(self):
        return Settings

    @hookimpl
    def kata_analyze(self, context, settings):
        for run in context.summaries:
            text = f"{settings.verb} {run.bet_description}"
            yield Proposal(description=text, rationale="Why", priority="low", source="x", related_bet_ids=[run.bet_id])


def test_a_summary_works_out_its_counts_and_mean(make_summary):
    summary = make_summary("Search", gaps={"A": "high", "B": "low"}, confidences=[0.4, 0.9], status="failed")
    assert (summary.gap_count, str(summary.gaps_by_severity)) == (2, "H:1/M:0/L:1")
    assert (summary.decision_count, summary.avg_confidence, summary.status) == (2, 0.65, "failed")
    assert make_summary().avg_confidence is None


def test_a_project_has_a_started_cycle_and_the_given_config(make_project):
    project = make_project("Search", "Login", config={"gates": {"allowSkip": False}})
    cycle = project.cycles.get("latest")
    assert (cycle.state, [bet.description for bet in cycle.bets]) == ("active", ["Search", "Login"])
    assert project.config.gates.allow_skip is False


def test_a_plugin_runs_alone_with_its_settings_and_duplicates_merge(make_summary, run_plugin):
    first, second = make_summary("Search", gaps={"A": "high"}), make_summary("Search")
    [proposal] = run_plugin(Revisit(), first, second, settings={"verb": "Redo"}).proposals
    assert (proposal.description, proposal.plugin) == ("Redo Search", "revisit")
    assert set(proposal.related_bet_ids) == {first.bet_id, second.bet_id}


def test_built_in_analyzers_run_when_asked_for(make_summary, run_plugin):
    cooldown = run_plugin(Revisit(), make_summary(gaps={"A": "high"}), builtins=True)
    assert {"run-gap", "revisit"} <= {proposal.plugin for proposal in cooldown.proposals}


def test_a_projects_cycle_is_analysed_and_stays_open(make_project, run_plugin):
    project = make_project("Login")
    assert [p.description for p in run_plugin(Revisit(), project=project).proposals] == ["Revisit Login"]
    assert project.cycles.get("latest").state == "active"


def test_a_failure_in_a_plugin_file_raises(make_summary, run_plugin, tmp_path):
    file = tmp_path / "broken.py"
    file.write_text("from kata import hookimpl\n@hookimpl\ndef kata_analyze():\n    return 1 / 0\n")
    with pytest.raises(KataError, match=r"'broken'.*ZeroDivisionError"):
        run_plugin(file, make_summary())


def test_summaries_and_a_project_together_are_refused(make_project, make_summary, run_plugin):
    with pytest.raises(TypeError, match="not both"):
        run_plugin(Revisit(), make_summary(), project=make_project())


def test_plugin_reads_recorded_decisions_by_run_and_is_told_of_a_wrong_id(make_project, run_plugin):
    project, seen = make_project("Search", "Login", stages=["build"]), []
    for bet in project.cycles.get("latest").bets:
        project.decisions.record(bet.run_id, decision_type="store", selection=bet.description)

    class Reader:
        @hookimpl
        def kata_analyze(self, context):
            for summary in context.summaries:
                seen.append([decision.selection for decision in context.decisions(summary.run_id)])
            list(context.decisions("zz"))

    with pytest.raises(KataError, match="has no run 'zz'"):
        run_plugin(Reader(), project=project)
    assert seen == [["Search"], ["Login"]]
