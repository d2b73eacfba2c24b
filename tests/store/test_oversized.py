"""An oversized value is refused when it is given, and does no harm when it is found in a file."""

import json
import os

import pytest

from kata.store import limits
from support.trial import Trial

LONG = "x" * 100_001
HUGE = "9" * 400


@pytest.fixture
def trial(kata):
    return Trial(kata)


@pytest.mark.parametrize(
    "command",
    [
        "gap record RUN LONG --severity low",
        "gate set RUN --gate-id hold --reason LONG",
        "flavor skip RUN --flavor main --reason LONG",
        "run fail RUN --reason LONG",
        "artifact record RUN --file FILE --summary LONG",
        "decision record RUN --type a --selected b --confidence 1 --reasoning LONG",
        "knowledge add LONG --category a",
        "cycle new --name LONG",
        "cycle add-bet latest LONG --gyo build --appetite 5",
        "cycle new --budget HUGE",
        "cycle update latest --cost-budget 1e308",
        "usage record RUN --input-tokens HUGE --output-tokens 1",
        "usage record RUN --input-tokens 1 --output-tokens 1 --cost 1e308",
    ],
)
def test_an_oversized_value_is_refused_and_nothing_is_stored(kata, trial, command):
    values = {"RUN": trial.id, "LONG": LONG, "HUGE": HUGE, "FILE": kata.write("a.md", "Text")}
    before = kata.snapshot()
    assert "the limit of" in kata.error(*(values.get(word, word) for word in command.split()))["message"]
    assert kata.snapshot() == before


def test_a_text_at_the_limit_is_taken(kata, trial):
    assert kata.project().gaps.record(trial.id, LONG[1:], severity="low").description == LONG[1:]


def test_a_record_with_a_stored_long_text_can_still_be_changed(kata, trial):
    [file] = (kata.dir / "cycles").glob("*.json")
    cycle = kata.read(file) | {"name": LONG}
    cycle["bets"][0]["description"] = LONG
    kata.write(file, cycle)
    kata.json("cooldown", "latest")
    assert (kata.read(file)["name"], kata.read(file)["bets"][0]["description"]) == (LONG, LONG)


@pytest.mark.parametrize("budget", [{"tokenBudget": int(HUGE), "costBudget": 1e308}, {"costBudget": 1e-320}])
def test_stored_huge_amounts_crash_nothing(kata, trial, budget):
    usage = trial.do("usage record", "--input-tokens", 1, "--output-tokens", 1)
    lines = [json.dumps(usage | {"id": name, "inputTokens": int(HUGE), "cost": 1e308}) + "\n" for name in "ab"]
    kata.write(f"{trial.path}/usage.jsonl", "".join(lines))
    [file] = (kata.dir / "cycles").glob("*.json")
    kata.write(file, kata.read(file) | {"budget": budget})
    kata.json("status")
    kata.json("cycle", "status", "latest")
    assert kata.json("cooldown", "latest")["report"]["tokensUsed"] == 2 * (10**15 + 1)


def with_little_memory(kata, *args):
    resource = pytest.importorskip("resource")
    return kata.process(*args, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1500 * limits.MIB,) * 2))


@pytest.mark.parametrize("flags", [[], ["--fix"]])
def test_doctor_names_a_line_of_2_gb_and_leaves_it(kata, trial, flags):
    log = kata.write(f"{trial.path}/decisions.jsonl", "{torn\n")
    os.truncate(log, 2048 * limits.MIB)
    result = with_little_memory(kata, "doctor", "--json", *flags)
    assert "Line 2 can't be read: it is longer than the limit of 1 MiB" in result.out
    assert log.stat().st_size == 2048 * limits.MIB


@pytest.mark.parametrize("item", ["[],", "0, "])
def test_a_config_of_ten_million_values_is_refused(kata, item):
    kata.write(".kata/config.json", '{"stages": [' + item * 10_000_000 + "0]}")
    assert "more than the limit of 100,000 values" in with_little_memory(kata, "status").err


def test_a_state_file_of_ten_million_lists_is_refused(kata, trial):
    kata.make_old(trial.id)
    kata.write(f"{trial.path}/run.json", '{"x": [' + "[]," * 10_000_000 + "0]}")
    assert "limit of 3,000,000 lists and objects" in with_little_memory(kata, "run", "status", trial.id).err


def test_a_large_state_file_opens_whatever_its_texts_hold(kata, trial):
    gaps = [{"description": '"[{' * 20, "severity": "low"}] * 120_000
    kata.write(f"{trial.path}/stages/build/state.json", trial.stage | {"gaps": gaps})
    kata.make_old(trial.id)
    assert len(kata.project().runs.folder(trial.id).stage("build").gaps) == 120_000
