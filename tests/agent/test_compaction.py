import asyncio

import pytest
from hypothesis import given, settings, strategies as st

from kata_agent.provider.calls import Failure, Model
from kata_agent.provider.messages import AssistantMessage, Text, ToolCall, ToolResult, Usage, UserMessage
from kata_agent.sessions import Limits, Session, Sessions, compact, needs_compaction

LIMITS = Limits(window=4000, reserve=1000, keep=1000)


class Summariser:
    def __init__(self, answer="SUMMARY", most_chars=10**9):
        self.answer, self.most_chars, self.asked = answer, most_chars, []

    async def __call__(self, system, text):
        self.asked.append(system + text)
        if len(text) > self.most_chars:
            raise Failure("overflow", "Too long.")
        return self.answer


def started(folder):
    session = Sessions(folder).create("/project")
    session.append(UserMessage(text="Never touch main."))
    return session


@pytest.fixture
def session(tmp_path):
    return started(tmp_path)


def work(session, *outputs, used=0, **metadata):
    calls = [ToolCall(id=f"{session.leaf}-{n}", name="read") for n in range(len(outputs))]
    session.append(AssistantMessage(model="openai/m", content=[Text(text="On it."), *calls], usage=Usage(input=used)))
    for call, output in zip(calls, outputs, strict=True):
        session.append(ToolResult(call_id=call.id, name="read", text=output, metadata=metadata))


def fill(session, turns=10, letter="x", **more):
    for _ in range(turns):
        work(session, letter * 1200, **more)


def run(session, summarise=None, **options):
    return asyncio.run(compact(session, LIMITS, summarise or Summariser(), **options))


@pytest.mark.parametrize(
    ("window", "output", "reserve", "keep"),
    [(200_000, 8192, 16_384, 20_000), (200_000, 64_000, 64_000, 20_000), (8000, 500, 2000, 2000), (600, 600, 300, 100)],
)
def test_limits_fit_the_window_and_leave_room_for_the_reply(window, output, reserve, keep):
    assert Limits.for_model(Model("openai", "m", window, output), 16_384, 20_000) == Limits(window, reserve, keep)


def test_the_estimate_adds_to_reported_usage_which_already_holds_the_overhead(session):
    assert [needs_compaction(session, LIMITS, overhead) for overhead in (11_000, 12_000)] == [False, True]
    work(session, "x" * 400, used=2900)
    assert not needs_compaction(session, LIMITS, 12_000)
    session.append(UserMessage(text="more"))
    assert needs_compaction(session, LIMITS, 0)


def test_recent_turns_stay_verbatim_and_old_usage_starts_no_second_compaction(session):
    fill(session, used=3500)
    before = session.context()
    assert run(session)
    summary, *kept = Session(session.path).context()
    assert (summary.role, summary.text.endswith("SUMMARY"), kept) == ("user", True, before[-6:])
    assert session.branch_entries()[-1].tokens_before == 3800
    assert not needs_compaction(session, LIMITS, 0)
    assert not run(session, again := Summariser())
    assert again.asked == []


def test_a_second_summary_updates_the_first_and_the_file_lists_run_on(session):
    fill(session, read=["a.py"], changed=["b.py"])
    run(session, Summariser("FIRST"))
    fill(session, read=["c.py"])
    run(session, second := Summariser("SECOND"))
    assert "<earlier-summary>\nFIRST" in second.asked[0]
    assert session.context()[0].text.endswith("SECOND\n\nFiles read:\na.py\nc.py\n\nFiles changed:\nb.py")


@pytest.mark.parametrize("answer", ["long " * 3000, " "], ids=["bloated", "empty"])
def test_a_useless_summary_is_not_written_or_asked_for_twice(session, answer):
    fill(session)
    before, summarise = session.path.read_bytes(), Summariser(answer)
    assert [run(session, summarise), run(session, summarise)] == [False, False]
    assert (len(summarise.asked), session.path.read_bytes()) == (1, before)


def test_a_huge_prompt_is_hopeless_without_asking_the_model(session):
    session.append(UserMessage(text="x" * 50_000))
    assert not run(session, summarise := Summariser(), overflowed=True)
    assert summarise.asked == []


def test_a_huge_last_result_is_shortened_for_the_model_and_stays_whole_on_disk(session):
    work(session, "small", output := "START" + "x" * 100_000 + "END")
    assert run(session)
    *_, small, huge = Session(session.path).context()
    assert (small.text, huge.text[:5], huge.text[-3:]) == ("small", "START", "END")
    assert not needs_compaction(session, LIMITS, 0)
    assert output in session.path.read_text()


@pytest.mark.parametrize("letter", ["x", "語"])
def test_the_request_for_a_summary_fits_the_window(session, letter):
    fill(session, 150, letter)
    assert run(session, summarise := Summariser())
    assert len(summarise.asked[0].encode()) <= LIMITS.threshold * 3
    assert "Never touch main." in summarise.asked[0]


def test_a_request_for_a_summary_that_overflows_is_sent_again_shorter(session):
    fill(session)
    assert run(session, summarise := Summariser(most_chars=3000))
    assert len(summarise.asked) == 2


def test_an_overflow_compacts_what_the_estimate_would_keep_and_repeats_come_to_an_end(session):
    fill(session, 3)
    assert not run(session)
    outcomes = [run(session, overflowed=True) for _ in range(6)]
    assert (outcomes[0], outcomes[-1]) == (True, False)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(0, 6000), max_size=3), max_size=8), st.booleans())
def test_no_cut_parts_a_call_from_its_result(tmp_path_factory, turns, overflowed):
    session = started(tmp_path_factory.mktemp("sessions"))
    fill(session, 5)
    for sizes in turns:
        work(session, *("x" * size for size in sizes))
    assert run(session, overflowed=overflowed)
    # The entries are checked, since the context would mend a bad cut and so hide it.
    *trail, compaction = session.branch_entries()
    kept = [entry.message for entry in trail[[entry.id for entry in trail].index(compaction.first_kept_id) :]]
    calls = [call.id for message in kept if message.role == "assistant" for call in message.calls]
    assert calls == [message.call_id for message in kept if message.role == "tool"]
    assert len(session.context()) == len(kept) + 1
