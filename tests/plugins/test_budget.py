from kata import StageDetail, hookimpl
from kata_plugins.analyzers import budget
from support.history import History, made, section

pytest_plugins = ["kata.testing"]


def spend(history, run, tokens, cost=None):
    history.project.usage.record(run, input_tokens=tokens, output_tokens=0, cost=cost)


def learned(history):
    return [learning.content for learning in history.project.knowledge.query() if learning.plugin == "budget"]


def test_each_bet_is_held_against_its_share_and_no_usage_is_unknown(kata):
    history = History(kata)
    over, exact, _ = history.start("Over", "Exact", "Silent", token_budget=1000, cost_budget=10)
    spend(history, over, 50, 1.5)
    spend(history, exact, 100, 1)
    cooldown = history.cool()
    assert [row[2:4] for row in section(cooldown, "Budget").rows] == [
        ["50 of 100 (50%)", "1.50 of 1.00 (150%)"],
        ["100 of 100 (100%)", "1.00 of 1.00 (100%)"],
        ["unknown", "unknown"],
    ]
    [proposal] = made(cooldown, "budget")
    assert [item.text for item in proposal.evidence] == ["cost: 1.50 of 1.00 (150%)"]
    assert learned(history) == []


def test_nothing_recorded_gives_no_section_and_no_learning(kata):
    history = History(kata)
    history.start("Silent", token_budget=1000)
    assert (section(history.cool(), "Budget"), learned(history)) == (None, [])


def test_learning_is_stored_once_and_follows_the_record(kata):
    history = History(kata)
    [run] = history.start("Search", token_budget=1000)
    spend(history, run, 100)
    history.cool()
    history.cool()
    [content] = learned(history)
    assert "unspent: tokens: 100 of 1,000 (10%)" in content
    spend(history, run, 1100)
    history.cool()
    [content] = learned(history)
    assert "overran its budget: tokens: 1,200 of 1,000 (120%)" in content


def test_time_is_held_against_the_time_box(run_plugin, make_project, make_summary):
    class Timed:
        kata_settings_model = staticmethod(budget.kata_settings_model)
        kata_analyze = staticmethod(budget.kata_analyze)

        @hookimpl
        def kata_load_run_summary(self):
            return make_summary(stage_details=[StageDetail(category="build", seconds=3 * 3600)])

    project = make_project("Search")
    project.cycles.update("latest", time_budget="20 hours")
    [proposal] = run_plugin(Timed(), project=project).proposals
    assert [item.text for item in proposal.evidence] == ["time: 3 h of 2 h (150%)"]
    project.cycles.update("latest", time_budget="until the launch")
    assert run_plugin(Timed(), project=project).proposals == []
