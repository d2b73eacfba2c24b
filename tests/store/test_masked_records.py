"""Records are shared, so they hold no secret and no path of one machine, and they still work."""

import json
import re
import tracemalloc
from pathlib import Path

import pytest
from done.team import Team

from kata.store import limits
from support.cli import Kata, exists, gate, git, passes
from support.trial import Trial, work

TOKEN = "ghp_" + "a1" * 18
PASSWORD = "tr0ub4dor-and-3-horses"
BOTH = f"{TOKEN} and {PASSWORD}"
MASKED = "[redacted] and [redacted]"


@pytest.fixture(autouse=True)
def env_file(bare):
    bare.write(".env", f"DB_PASSWORD={PASSWORD}\n")
    bare.write(".gitignore", ".env*\n")


@pytest.fixture
def team(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    team = Team(bare, tmp_path / "team")
    monkeypatch.setenv("DESK", str(team.desk))
    team.configure("project", testCommand="sh $DESK/tests.sh")
    bare.write(
        team.desk / "tests.sh", 'echo "$PWD/tests.sh of $KATA_DIR"; cat .env* "$KATA_DIR/../.env"; test ! -e broken\n'
    )
    team.commit()
    return team


def files_with(kata, *texts, local=True):
    """The files of `.kata/` that hold one of the texts. Without `local`, only those that teammates get."""
    skipped = "^scratch/" if local else "^(scratch|bin|locks)/|/(attempts|preflight|proof)/"
    files = {file.relative_to(kata.dir).as_posix(): file for file in kata.dir.rglob("*") if file.is_file()}
    kept = {name: file.read_bytes() for name, file in files.items() if not re.search(skipped, name)}
    return [name for name, content in kept.items() if any(str(text).encode() in content for text in texts)]


def stored_artifact(trial, name, content):
    return (trial.kata.root / trial.path / trial.record(name, content)["filePath"]).read_bytes()


def test_no_command_stores_a_secret(kata):
    kata.define("main", work(artifacts=[{"name": "notes"}], exit=gate(exists("notes"), passes("cat .env"))))
    kata.json("cycle", "new", "--name", f"Rotate {BOTH}")
    body = kata.write("body.md", BOTH)
    kata.json(
        "cycle", "add-bet", "latest", f"Use {BOTH}", "--title", BOTH, "--body-file", body, "--gyo", "build,review"
    )
    run = kata.json("cycle", "start", "latest")["runs"][0]["runId"]
    kata.json("stage", "start", run, "--flavor", "main")
    facts = ("--context", json.dumps({"key": BOTH, TOKEN: {"id": PASSWORD}}), "--options", json.dumps([BOTH]))
    decision = kata.json("decision", "record", run, "--type", BOTH, "--selected", BOTH, "--reasoning", BOTH, *facts)
    kata.json("decision", "update", run, decision["id"], "--outcome", "poor", "--notes", BOTH)
    kata("ask", run, f"Is it {BOTH}?")
    kata.json("approve", kata.json("gate", "list")[0]["gateId"], "--note", BOTH)
    kata.write(kata.json("step", "next", run)["outputs"][0]["path"], BOTH)
    kata.json("done", run, "--summary", BOTH, "--gap", "low", f"No way to pass {BOTH}")
    kata.json("run", "rework", run, "--to", "build", "--reason", BOTH)
    kata.json("stage", "skip", run, "--reason", BOTH)
    kata.json("run", "fail", run, "--reason", BOTH)
    kata.json("knowledge", "add", BOTH)
    kata.json("cooldown", "latest")
    kata.json("proposal", "dismiss", kata.project().proposals.all()[0].id, "--reason", BOTH)
    assert files_with(kata, TOKEN, PASSWORD) == []
    assert {name.split("/")[0] for name in files_with(kata, MASKED)} == {"cooldowns", "cycles", "knowledge", "runs"}
    assert kata.json("doctor")["findings"] == []


def test_a_journal_holds_no_secret(kata, monkeypatch):
    trial = Trial(kata)
    monkeypatch.setattr("kata.store.disk.remove", lambda path: None)
    trial.decide(1, "--reasoning", BOTH)
    assert any(name.endswith(".journal") for name in files_with(kata, MASKED))
    assert files_with(kata, TOKEN, PASSWORD) == []


@pytest.mark.parametrize("padding", [0, 180])
def test_a_bet_with_a_secret_is_resumed_and_its_branch_and_commits_hold_none_of_it(team, padding):
    words = ("begin", f"{'x' * padding} {BOTH} are leaked".strip(), "--exec")
    first = team.kata("--json", *words, team.worker("touch broken"), "--attempts", 1)
    assert first.code == 3 and "holds a secret" in first.err
    second = team.kata.json(*words, team.worker("rm -f broken; echo New. > code.txt"))
    assert [run.id for run in team.kata.project().runs.all()] == [second["runId"]]
    history = git(team.root, "log", "--all", "--format=%D %B")
    assert "a1a1" not in history and "tr0ub" not in history
    assert files_with(team.kata, "a1a1a1", "tr0ub") == []


def test_a_check_that_holds_a_secret_is_refused_and_one_that_names_it_is_not(kata):
    assert "environment variable" in kata.error("begin", "Fix it", "--check", f"curl -u {TOKEN}")["hint"]
    assert kata.project().runs.all() == []
    check = f'{kata.root}/check.sh "postgres://app:$DB_PASSWORD@db/main"'
    assert kata.project().runs.get(kata.json("begin", "Fix it", "--check", check)["runId"]).checks == [check]


def test_a_gates_command_is_run_as_it_was_written(kata):
    kata.write("expected", "a://b:hunter22@c")
    trial = Trial(kata, work(exit=gate(passes(f"grep -F a://b:hunter22@c {kata.root}/expected"))))
    assert trial.do("step complete")["status"] == "completed"
    assert trial.do("run verify")["checks"][0]["facts"]["outputTail"] == "a://b:[redacted]@c"


def test_a_password_that_is_also_one_of_katas_names_or_ids_breaks_no_record(team):
    team.ask_for_sign_off()
    team.build()
    team.kata.finish(team.run)
    team.answer("approve")
    team.kata.finish(team.run)
    team.cooldown()
    stored = b"".join(data for name, data in team.kata.snapshot().items() if name.startswith(("runs", "cooldowns")))
    words = set(re.findall(r'"([\w.-]{6,})"(?!:)', stored.decode())) | {"sequential", "abandoned"}
    team.start("build,review")
    words.add(team.run)
    team.kata.write(".env", "".join(f"PASSWORD_{number}={word}\n" for number, word in enumerate(words)))
    team.do("stage start")
    team.kata.write("code.txt", "Newer code.\n")
    team.do("gap record", "Untested", "--severity", "medium")
    team.kata.finish(team.run)
    team.answer("approve")
    assert team.kata.finish(team.run)["scope"] == "run"
    team.kata.json("cooldown", "latest")
    assert team.kata.json("doctor")["findings"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16-le", "utf-16-be"])
def test_a_text_artifact_is_masked_in_its_own_encoding(kata, encoding):
    text = "\ufeff" * ("16" in encoding) + "Café\r\n{}\r\nNo last line end"
    assert stored_artifact(Trial(kata), "notes.md", text.format(BOTH).encode(encoding)) == text.format(MASKED).encode(
        encoding
    )


@pytest.mark.parametrize("start", [b"\x89PNG\0", b"\xff\xfe\0\xd8", b"x\n" * limits.MIB + b"\0"], ids=range(3))
def test_a_binary_artifact_is_kept_byte_for_byte(kata, start):
    content = start + f" {BOTH} {kata.root}".encode()
    assert stored_artifact(Trial(kata), "picture.png", content) == content


def test_a_large_text_is_masked_as_a_stream_and_a_key_between_two_blocks_is_too(kata):
    begin, end = (f"-----{word} PRIVATE KEY-----\n" for word in ("BEGIN", "END"))
    key = begin + f"{'Ab1/' * 16}\n" * 25 + end
    content = "x\n" * (limits.MIB // 2 - 300) + key + f"{'y' * 1000} {PASSWORD}\n" * 24_000
    trial, file = Trial(kata), kata.write("log.txt", content)
    tracemalloc.start()
    try:
        entry = trial.do("artifact record", "--file", file)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    stored = (kata.root / trial.path / entry["filePath"]).read_text()
    assert ("Ab1/" in stored, PASSWORD in stored, stored.count("y [redacted]\n")) == (False, False, 24_000)
    assert peak < len(content) / 2


def test_a_masked_draft_is_recorded_once_and_is_not_handed_in_again_after_a_rework(kata):
    trial = Trial(kata, work(artifacts=[{"name": "notes"}], exit=gate(exists("notes"))), stages="build,review")
    draft = kata.write(trial.do("step next")["outputs"][0]["path"], BOTH)
    artifacts = kata.project().artifacts
    assert [len(artifacts.record_outputs(trial.id, summary=summary)) for summary in ("One", "Two")] == [1, 0]
    assert draft.read_text() == BOTH
    trial.do("step complete")
    trial.do("run rework", "--to", "build", "--reason", "Again")
    assert not draft.exists()


def test_an_artifact_with_a_secret_in_its_summary_is_recorded_once(kata):
    trial = Trial(kata)
    assert len({trial.record("notes.md", BOTH, "--summary", BOTH)["id"] for _ in range(2)}) == 1


def test_a_synthesis_that_was_written_straight_into_the_run_is_masked(kata):
    trial = Trial(kata)
    trial.record(f"{trial.path}/stages/build/flavors/main/synthesis.md", BOTH, "--type", "synthesis")
    trial.do("step complete")
    synthesis = kata.write(f"{trial.path}/stages/build/synthesis.md", BOTH)
    trial.do("stage complete")
    assert (synthesis.read_text(), files_with(kata, TOKEN)) == (MASKED, [])


def test_a_findings_file_of_300_mb_is_refused_unread(team):
    team.build()
    team.do("stage start")
    with open(team.do("step next")["outputs"][0]["path"], "wb") as findings:
        findings.truncate(300_000_000)
    assert "larger than the limit of 32 MiB" in team.refused("done", code=1)["message"]
    assert "review-findings" not in [one["name"] for one in team.kata.json("artifact", "list")]


def test_a_larger_file_that_is_stored_already_still_opens_and_can_be_sent_back(team):
    team.build()
    with (team.root / team.state / "stages/build/synthesis.md").open("ab") as synthesis:
        synthesis.truncate(limits.ARTIFACT_BYTES + 1)
    team.do("run rework", "--to", "build", "--reason", "Again")
    assert (team.root / team.state / "rounds/1/stages/build/synthesis.md").stat().st_size > limits.ARTIFACT_BYTES


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("{root}/src/a.py:3 and \x1b[1m{root}/b.py", "./src/a.py:3 and \x1b[1m./b.py"),
        ("rootdir: {root}.", "rootdir: [project]."),
        ("Write {root}/.kata/scratch/notes.md", "Write [project]/.kata/scratch/notes.md"),
        ("{home}/.venv/lib and {root}-old/a.py", "~/.venv/lib and ~/project-old/a.py"),
        ("/tmp/pytest-of-someone/pytest-1/x", "/tmp/pytest-of-user/pytest-1/x"),
        ("GET /app/login, src/app/a.py, /etc/hosts", "GET /app/login, src/app/a.py, /etc/hosts"),
    ],
)
def test_a_path_is_stored_without_what_belongs_to_this_machine(kata, monkeypatch, text, stored):
    monkeypatch.setenv("HOME", str(kata.root.parent))
    assert kata.project().store.masked(text.format(root=kata.root, home=kata.root.parent)) == stored


#: The first attempt fails its tests, and the first review sends the work back.
TROUBLED_WORKER = """
echo LOCAL_TOKEN=only-in-the-worktree > .env.local
cat .env.local "$KATA_DIR/../.env"
kata gap record $KATA_RUN "Nothing in $PWD/docs of $KATA_DIR" --severity low
case $CALL in
    1) touch broken;;
    2) rm broken; echo "$PWD/code.txt $KATA_OUTPUT_DIR $(cat .env.local)" > "$KATA_OUTPUT_DIR/change-notes.md"
        echo "Use $(cat .env.local "$KATA_DIR/../.env")" > "$KATA_OUTPUT_DIR/.commit-message";;
    3) review "Verdict: needs work" "See $PWD/code.txt";;
    4) echo "Lost in $PWD" >&2; exit 1;;
esac
"""


def test_a_driven_run_shares_no_path_and_no_secret(team, tmp_path):
    team.start("build,review")
    ending = team.drive(TROUBLED_WORKER, "--worktree")
    assert (ending["status"], team.do("run status")["run"]["round"]) == ("completed", 2)
    team.do("run land")
    team.cooldown()
    assert files_with(team.kata, tmp_path, local=False) == []
    assert files_with(team.kata, PASSWORD, "only-in-the-worktree") == []
    assert "Use LOCAL_TOKEN=[redacted]\n\nDB_PASSWORD=[redacted]" in git(team.root, "log", "--format=%B")
    assert f"{team.state}/events.jsonl".removeprefix(".kata/") in files_with(team.kata, "./tests.sh of [project]/.kata")


def blocked_in_a_worktree(team):
    team.start()
    return Path(team.drive("touch broken", "--worktree", "--attempts", 1)["worktree"])


def test_a_runs_worktree_is_found_through_git_after_a_clean_and_after_a_move(team, tmp_path):
    worktree = blocked_in_a_worktree(team)
    git(team.root, "clean", "-fdx")
    assert team.do("run status")["workDir"] == str(worktree)
    git(team.root, "worktree", "move", str(worktree), str(tmp_path / "state/moved"))
    assert team.kata.project().runs.work_dir(team.run) == tmp_path / "state/moved"


def test_a_teammate_is_told_that_the_runs_tree_is_elsewhere(team, tmp_path):
    blocked_in_a_worktree(team)
    teammate = Kata(tmp_path / "clone")
    git(tmp_path, "clone", "--bare", str(team.root), "remote.git")
    git(tmp_path, "clone", "remote.git", "clone")
    git(team.root, "remote", "add", "origin", str(tmp_path / "remote.git"))
    team.kata.json("sync")
    teammate.json("sync")
    for command in (("run", "status", team.run), ("status",)):
        shown = teammate(*command).out
        assert "Its tree is not on this machine. Its branch is kata/" in shown and str(tmp_path) not in shown
    assert teammate.error("step", "complete", team.run)["code"] == "tree-missing"


def test_a_run_that_stored_its_worktrees_path_goes_on_there(team):
    worktree = blocked_in_a_worktree(team)
    log = team.root / team.state / "events.jsonl"
    log.write_text(log.read_text().replace(f"tree:{worktree.name}", str(worktree)))
    assert team.do("run status")["run"]["workDir"] == str(worktree)
    placed = log.read_text().count('"run-placed"')
    assert team.drive("rm broken", "--worktree")["status"] == "completed"
    assert log.read_text().count('"run-placed"') == placed
