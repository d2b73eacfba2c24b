"""A bet's title, body, issues and checks, and adding one to an active cycle."""

import pytest

from support.cli import git

TITLE = "Fix login"
MORE = "zebra"
TEXTS = {"lines": f"{TITLE}\r\n\r\nThe {MORE} case\nfails.", "large": f"{TITLE}\n" + f"{MORE} " * 16_650}


@pytest.fixture
def active(kata):
    """An active cycle whose builds are one step with no gate."""
    kata.define("plain", {"type": "work"}, synthesisRequired=False)
    kata.write(".kata/config.json", kata.read(".kata/config.json") | {"flavors": {"default": {"build": "plain"}}})
    kata.start("First", name="Now")
    return kata


@pytest.fixture
def repository(active):
    active.write(".gitignore", ".kata/\n")
    git(active.root, "init", "-b", "main")
    git(active.root, "add", ".")
    git(active.root, "commit", "-m", "Begin")
    return active


def add(kata, text, *options):
    return kata.json("cycle", "add-bet", "Now", text, "-a", 10, *options)["cycle"]["bets"][-1]


def begin(kata, text, *options):
    run = add(kata, text, "--gyo", "build", *options)["runId"]
    kata.json("stage", "start", run, "--flavor", "plain")
    return run


def drop_titles(kata):
    """Store the bets as 0.1.0 did."""
    file = f".kata/cycles/{kata.json('cycle', 'status', 'Now')['cycle']['id']}.json"
    cycle = kata.read(file)
    for bet in cycle["bets"]:
        del bet["title"]
    kata.write(file, cycle)


@pytest.mark.parametrize("kind", [*TEXTS, "untitled", "titled"])
def test_tables_and_headings_show_only_the_title(active, kind):
    words = [MORE, "--title", TITLE] if kind == "titled" else [TEXTS.get(kind, TEXTS["lines"])]
    run = begin(active, *words)
    if kind == "untitled":
        drop_titles(active)
    waiting = add(active, "Later", "--gyo", "build", "--after", TITLE)["runId"]
    active.json("gap", "record", run, "Untested", "--severity", "high")
    active.json("gate", "set", run, "--gate-id", "look")
    commands = ["status", "run list", f"run status {run}", "gate list", "cycle status Now", "cycle start Now"]
    commands += [f"step next {waiting}", f"stage start {waiting}", f"run drive {run} --exec true --dry-run"]
    commands += [f"run drive {run} --exec true", "report Now", "cooldown Now --explain", "proposal list"]
    commands += ["report Now --format markdown", "report Now --format html", "cycle new --from Now"]
    for command in commands:
        result = active(*command.split())
        shown = result.out + result.err
        assert TITLE in shown, (command, shown)
        assert MORE not in shown, command


def test_json_keeps_the_whole_text_beside_the_title(active):
    run = begin(active, TEXTS["lines"])
    [row] = [row for row in active.json("run", "list") if row["id"] == run]
    assert (row["title"], row["betPrompt"]) == (TITLE, TEXTS["lines"])
    cooldown = active.json("cooldown", "Now")
    assert cooldown["report"]["bets"][-1]["description"] == TEXTS["lines"]
    assert cooldown["runSummaries"][-1]["betDescription"] == TEXTS["lines"]


def test_run_report_has_the_whole_text_the_issues_and_the_summary(active):
    run = begin(active, TEXTS["lines"], "--issue", "PROJ7")
    file = active.write("summary.md", "Mended the redirect\nSecond line\n")
    active.json("artifact", "record", run, "--file", file, "--summary", "Done")
    report = active("run", "report", run).out
    assert report.startswith(f"# {TITLE}\n")
    assert all(part in report for part in (MORE, "PROJ7", "Summary: Mended the redirect\n"))
    assert active.json("run", "report", run)["issueRefs"] == ["PROJ7"]


def test_branch_and_commits_are_named_after_the_title(repository):
    run = add(repository, TEXTS["lines"], "--gyo", "build")["runId"]
    [planned] = repository.json("run", "drive", run, "--worktree", "--exec", "true", "--dry-run")["runs"]
    assert planned["branch"] == f"kata/fix-login-{run[:8]}"


def test_bets_with_one_title_keep_their_own_proposals(active):
    for text in ("On the web", "In the app"):
        active.json("gap", "record", begin(active, text, "--title", TITLE), "Untested", "--severity", "high")
    assert active.error("cycle", "update-bet", TITLE, "-a", 5)["code"] == "ambiguous"
    proposals = active.json("cooldown", "Now")["proposals"]
    assert [len(one["relatedBetIds"]) for one in proposals if one["source"] == "run-gap"] == [1, 1]
    drafted = active.json("cycle", "new", "--from", "Now")["cycle"]["bets"]
    assert [bet["description"] for bet in drafted if bet["title"] == f"Continue: {TITLE}"] == [
        "On the web",
        "In the app",
    ]


@pytest.mark.parametrize("way", ["drafted", "accepted"])
def test_carried_bet_keeps_all_that_it_had(active, way):
    old = add(active, TEXTS["large"], "--body-file", active.write("b.md", "Body"), "--issue", "#7", "--check", "exit 0")
    [proposal] = [one for one in active.json("cooldown", "Now")["proposals"] if one["continues"] == old["id"]]
    if way == "drafted":
        new = active.json("cycle", "new", "--from", "Now")["cycle"]["bets"][-1]
    else:
        active.start("Other")
        new = active.json("proposal", "accept", proposal["id"], "--cycle", "latest")["bet"]
        assert active.json("run", "status", new["runId"])["run"]["checks"] == ["exit 0"]
    assert new["title"] == f"Start: {TITLE}"
    assert all(new[key] == old[key] for key in ("description", "body", "issueRefs", "checks"))


def test_bet_added_to_an_active_cycle_gets_its_run_and_can_wait(active):
    run = add(active, "Urgent", "--kata", "bug-fix", "--after", "First")["runId"]
    assert active.json("step", "next", run)["waitingFor"] == "prerequisite"


def test_bet_added_without_a_kata_gets_its_run_from_cycle_start(active):
    assert "runId" not in add(active, "Vague")
    active.json("cycle", "update-bet", "Vague", "--gyo", "build")
    assert [run["title"] for run in active.json("cycle", "start", "Now")["runs"]] == ["First", "Vague"]


def test_check_blocks_only_the_last_step_of_the_build(active):
    active.define("plain", {"type": "first"}, {"type": "work"})
    run = begin(active, TITLE, "--check", "test -f proof")
    active.json("step", "complete", run)
    assert "test -f proof" in active.error("step", "complete", run, code=3)["message"]
    active.write("proof", "")
    active.json("step", "complete", run)


def test_check_is_in_the_last_check_and_in_verify(active):
    proof = active.write("proof", "")
    run = begin(active, TITLE, "--check", "test -f proof")
    active.json("step", "complete", run)
    proof.unlink()
    for command in (("stage", "complete"), ("run", "verify")):
        assert "test -f proof" in active.error(*command, run, code=3)["message"]


def test_check_is_run_before_landing_and_the_commits_have_the_title(repository):
    kata = repository
    run = add(kata, TEXTS["lines"], "--gyo", "build", "--check", "test ! -f clash")["runId"]
    kata.json("run", "drive", run, "--worktree", "--exec", "touch work")
    git(kata.root, "add", kata.write("clash", ""))
    git(kata.root, "commit", "-m", "Clash")
    assert "test ! -f clash" in kata.error("run", "land", run, code=3)["message"]
    git(kata.root, "revert", "--no-edit", "HEAD")
    kata.json("run", "land", run)
    log = git(kata.root, "log", "--format=%B")
    assert TITLE in log.splitlines()
    assert MORE not in log


def test_check_cannot_be_dropped_by_editing_the_run(active):
    run = begin(active, TITLE, "--check", "exit 7")
    file = f".kata/runs/{run}/run.json"
    active.write(file, active.read(file) | {"checks": None})
    assert "exit 7" in active.error("step", "complete", run, code=3)["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_body_file_reads_the_same_however_it_was_saved(active, encoding):
    file = active.write("body.md", "Café\r\n\r\n- one\r\n".encode(encoding))
    assert add(active, TITLE, "--body-file", file)["body"] == "Café\n\n- one"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "text"),
        (b"PK\3\4\0\0", "text"),
        (b"x" * 300_000, "limit"),
    ],
    ids=["missing", "image", "archive", "huge"],
)
def test_unusable_body_file_is_refused_with_its_cause(active, content, cause):
    if content:
        active.write("body.md", content)
    before = active.snapshot()
    assert cause in active.error("cycle", "add-bet", "Now", TITLE, "--body-file", "body.md")["message"]
    assert active.snapshot() == before


def test_a_changed_title_is_cut_to_one_line_as_a_new_one_is(kata):
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "Search")
    [bet] = kata.json("cycle", "update-bet", "Search", "--title", "Find  it\nand more")["cycle"]["bets"]
    assert bet["title"] == "Find it"
