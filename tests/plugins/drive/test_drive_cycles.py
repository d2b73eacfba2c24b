import shlex
import sys
from pathlib import Path

from support.cli import HUMAN, gate, git, passes

BROKEN, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"


def statuses(endings):
    return [ending["status"] for ending in endings]


def start_with_last_after_the_rest(kata, *bets):
    kata.json("cycle", "new")
    for bet in bets:
        earlier = kata.project().cycles.get("latest").bets if bet == bets[-1] else []
        after = [word for other in earlier for word in ("--after", other.id)]
        kata.json("cycle", "add-bet", "latest", bet, "--gyo", "build", "--appetite", 10, *after)
    return [started["runId"] for started in kata.json("cycle", "start", "latest")["runs"]]


def test_one_bet_is_fixed_one_is_caught_one_waits_and_the_cooldown_reports_it_all(kata, desk, method, drive, commit):
    kata.write("calc.py", BROKEN)
    kata.write("test_calc.py", "from calc import add\nassert add(2, 3) == 5, f'add gave {add(2, 3)}'\n")
    tests = passes(shlex.join([sys.executable, "-B", "test_calc.py"]))
    method({"type": "repair", "exitGate": gate(tests)})
    kata.define("signed", {"type": "release", "exitGate": gate(tests, HUMAN)})
    runs = honest, boastful, careful = kata.start("Honest", "Boastful", "Careful", budget=100_000)
    kata.json("stage", "start", careful, "--flavor", "signed")
    start = commit()
    spend = {"kata": "usage record {run} --input-tokens 900 --output-tokens 100"}
    fix = spend | {"write": {"calc.py": FIXED}}
    desk.plan(honest, spend | {"write": {"calc.py": BROKEN.replace("-", "*")}}, fix)
    desk.plan(boastful, spend)
    desk.plan(careful, fix)

    endings = drive("--jobs", 2, code=3)
    assert statuses(endings) == ["completed", "blocked", "waiting"]
    assert "add gave 6" in desk.calls(honest)[1]["prompt"]
    assert "add gave -1" in endings[1]["message"]
    assert kata.follow(endings[2]["forHuman"][0]).code == 0
    assert statuses(drive(run=careful)) == ["completed"]

    assert [len(desk.calls(run)) for run in runs] == [2, 3, 1]
    assert [git(kata.root, "show", f"{e['branch']}:calc.py") + "\n" for e in endings] == [FIXED, BROKEN, FIXED]
    assert (git(kata.root, "rev-parse", "main"), (kata.root / "calc.py").read_text()) == (start, BROKEN)
    cooldown = kata.json("cooldown", "latest")
    report = cooldown["report"]
    assert [bet["outcome"] == "complete" for bet in report["bets"]] == [True, False, True]
    assert (report["tokensUsed"], [bet["used"] for bet in report["perBet"]]) == (6000, [2000, 3000, 1000])
    assert [summary["gapsBySeverity"]["high"] for summary in cooldown["runSummaries"]] == [0, 1, 0]


def test_in_place_nothing_is_committed(kata, desk, drive, commit):
    (run,) = kata.start()
    start = commit()
    desk.plan(run, {"write": {"code.txt": "x"}})
    drive("--in-place")
    assert git(kata.root, "rev-list", "--branches") == start
    assert git(kata.root, "status", "--porcelain", "code.txt") == "?? code.txt"


def test_a_bet_with_one_prerequisite_waits_for_it_and_branches_from_it(kata, desk, drive, commit):
    base, top = start_with_last_after_the_rest(kata, "Base", "Top")
    commit()
    desk.plan(base, {"exit": 1}, {"write": {"a": "1"}}, {"write": {"b": "2"}})
    desk.plan(top, {"write": {"c": "3"}})
    assert statuses(drive("--jobs", 2, "--attempts", 1, code=3)) == ["blocked", "waiting"]
    assert desk.calls(top) == []
    branch = drive("--jobs", 2)[1]["branch"]
    assert git(kata.root, "log", "--format=%s", f"main..{branch}").splitlines() == ["Top", "Update b", "Base"]
    assert git(kata.root, "diff", "--name-only", "main", branch).split() == ["a", "b", "c"]


def test_a_bet_with_several_prerequisites_waits_for_a_human_to_merge_them(kata, desk, drive, commit):
    left, right, both = start_with_last_after_the_rest(kata, "Left", "Right", "Both")
    start = commit()
    desk.plan(left, {"write": {"left": "1"}})
    desk.plan(right, {"write": {"right": "2"}})
    endings = drive("--jobs", 2, code=3)
    assert statuses(endings) == ["completed", "completed", "waiting"]
    assert (git(kata.root, "rev-parse", "main"), desk.calls(both)) == (start, [])
    for merge in endings[2]["forHuman"]:
        git(kata.root, *merge.split()[1:], "--no-edit")
    tree = Path(drive("--jobs", 2)[2]["worktree"])
    assert [(tree / name).read_text() for name in ("left", "right")] == ["1", "2"]
