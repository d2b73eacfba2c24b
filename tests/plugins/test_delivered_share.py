"""The figures of the section "Merged as delivered", and which events are setbacks."""

from datetime import UTC, datetime, timedelta

import pytest

from kata import AttemptEnded, Event, GateChecked, RunReworked
from kata_plugins.delivery import plugin
from kata_plugins.delivery.api import CycleRuns, delivery_section
from kata_plugins.delivery.fate import working_seconds
from kata_plugins.delivery.figures import Mean, Share
from kata_plugins.delivery.setbacks import recorded_setbacks

pytest_plugins = ["kata.testing"]
COMMON = {"id": "e", "at": "2026-01-01T00:00:00Z", "runId": "r", "actor": "human"}


def test_the_share_is_of_settled_bets_and_what_is_unknown_is_in_no_mean(make_summary, run_plugin):
    summaries = [
        make_summary(proof="proven", delivery={"merged": True, "model": "big", "cost": 3.0}),
        make_summary(proof="unproven", delivery={"merged": True, "setbacks": ["edited"], "rounds": 3}),
        make_summary(delivery={"given_up": True, "cost": 90.0}),
        make_summary(proof="proven", delivery={}),
        make_summary(),
    ]
    [section] = run_plugin(plugin, *summaries).sections
    assert section.summary.splitlines() == [
        "Merged as delivered: 33% (1 of 3; 95% interval 6-79%).",
        "Proven: 50% (1 of 2). For each merged bet: 2.0 rounds, time unknown, cost 3.00 (1 of 2 known). "
        "Not merged as delivered: 1 edited by hand, 1 given up. Still open, and not counted: 1.",
    ]
    rows = {row[0]: row[1:] for row in section.rows}
    assert rows["All"][2:] == ["2.0 (1.0-14.7)", "unknown", "3.00 (1 of 2 known)"]
    assert (rows["Model big"][0], rows["Model unknown"][-1]) == ("100% (1 of 1; 21-100%)", "unknown")


def test_the_trend_is_of_the_latest_cycles_that_have_a_settled_bet(make_summary):
    merged, closed, waiting = (make_summary(delivery=one) for one in ({"merged": True}, {"given_up": True}, {}))
    runs = [[merged], [closed], [closed, merged], [waiting], [merged]]
    section = delivery_section([CycleRuns(str(number), str(number), own) for number, own in enumerate(runs)])
    assert "overall, and most recently 0% then 50% then 100%." in section.summary


def test_with_only_open_bets_the_share_is_unknown(make_summary, run_plugin):
    [section] = run_plugin(plugin, make_summary(delivery={})).sections
    assert "not known yet" in section.summary
    assert (section.rows, section.data["all"]["asDelivered"]) == ([], None)


@pytest.mark.parametrize("size", [2, 5, 11, 12, 40])
def test_the_intervals_agree_with_scipy(size):
    stats = pytest.importorskip("scipy.stats")
    share = Share.of([True] * 2 + [False] * size)
    assert (share.low, share.high) == pytest.approx(stats.binomtest(2, size + 2).proportion_ci(method="wilson"), 0.01)
    values = [100 + number for number in range(size)]
    mean = Mean.of(values)
    assert mean.high - mean.mean == pytest.approx(stats.t.ppf(0.975, size - 1) * stats.sem(values), 0.005)


def event(kind, **fields):
    return Event.model_validate(COMMON | {"type": kind} | fields)


def checked(status):
    verdicts = [{"type": "verdict", "status": status, "detail": "Said."}]
    fields = {"type": "gate-checked", "side": "exit", "passed": status == "met", "conditions": verdicts}
    return GateChecked.model_validate(COMMON | fields)


@pytest.mark.parametrize(
    ("before", "rework", "setbacks"),
    [
        (checked("met"), {"reason": "Use the other library"}, ["rejected"]),
        (checked("unmet"), {"reason": "The verdict is: needs work."}, []),
        (checked("met"), {"reason": "Any words at all.", "byKata": True}, []),
        (checked("met"), {"reason": "The work could not land in main."}, []),
        (event("pull-feedback", feedback=[{"kind": "check"}]), {"byKata": True}, []),
        (event("pull-feedback", feedback=[{"kind": "comment"}]), {"byKata": True}, ["changes-requested"]),
    ],
)
def test_a_rework_at_a_persons_shell_is_a_rejection_only_if_nothing_else_called_for_it(before, rework, setbacks):
    reworked = RunReworked.model_validate(COMMON | {"type": "run-reworked", "round": 2} | rework)
    assert recorded_setbacks([before, reworked]) == setbacks


def test_a_driven_bets_time_has_its_checks_and_not_its_waits():
    start = datetime(2026, 1, 1, tzinfo=UTC)

    def at(seconds):
        return {"id": str(seconds), "run_id": "run", "actor": "driver", "at": start + timedelta(seconds=seconds)}

    events = [
        AttemptEnded(type="attempt-ended", executor="pi", attempt=1, duration_ms=10_000, ok=True, **at(10)),
        GateChecked(type="gate-checked", side="exit", passed=False, **at(40)),
        Event(type="step-started", **at(50)),
        GateChecked(type="gate-checked", side="exit", passed=True, **at(9000)),
    ]
    assert working_seconds(events) == 40
