from kata import hookspecs
from support.plugins import idea, plugin, ranked


def test_a_hooks_spec_decides_whether_calling_stops_at_the_first_answer(kata, monkeypatch):
    asked = []

    def ranker(name):
        return plugin(proposal_rank=lambda: asked.append(name) or 1)

    ranked(kata, idea("A"), one=ranker("one"), two=ranker("two"))
    assert asked == ["two"]
    monkeypatch.setitem(hookspecs.kata_proposal_rank.kata_spec, "firstresult", False)
    ranked(kata, idea("A"), one=ranker("one"), two=ranker("two"))
    assert asked == ["two", "two", "one"]
