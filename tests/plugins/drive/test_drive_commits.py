"""A commit of the driver's holds the worker's work alone, and its subject says what changed."""

from pathlib import Path

import pytest
from done.team import Team

from support.cli import git

TOKEN = "ghp_" + "r8Kq2ZxV7mNw4TbY9cLd3HsJ6fPa5GuE1oWi"
TIMED = "echo $$ $(date) >> timings.txt"


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


def prepare(team, tests=None, **files):
    if tests:
        (team.desk / "tests.sh").write_text(f"{tests}\n")
    for name, text in files.items():
        team.kata.write(name.replace("_", "."), text)
    team.commit()


def drive(team, script, *options):
    result = team.kata("--json", "cycle", "drive", "latest", "--exec", team.worker(script), *options)
    return result.data.get("error", result.data)["runs"], result.err


def files_on(team, ending):
    return git(team.root, "diff", "--name-only", f"main...{ending['branch']}").splitlines()


@pytest.mark.parametrize("worker_tests", [True, False])
def test_two_bets_whose_tests_rewrite_a_tracked_file_both_land_without_it(team, worker_tests):
    prepare(team, f"{TIMED}; echo $$ > report.xml", timings_txt="0\n")
    start = git(team.root, "rev-parse", "main")
    runs = team.kata.start("A", "B")
    endings, said = drive(team, f"mv code.txt $CALL.md; {team.test_command if worker_tests else ''}")
    assert [files_on(team, ending) for ending in endings] == [["1.md"], ["2.md"]]
    assert "timings.txt was written by `sh " in said
    assert Path(endings[0]["worktree"], "timings.txt").read_text() != "0\n"
    for run in runs:
        team.kata.json("run", "land", run)
    assert git(team.root, "diff", "--name-only", start, "main").split() == ["1.md", "2.md"]


def test_what_the_setup_and_a_bets_own_check_write_is_left_out_unless_the_worker_edits_it(team):
    team.configure("execution", setup="echo set >> kept.cfg; echo set >> edited.cfg; touch made.cfg")
    prepare(team, kept_cfg="", edited_cfg="", timings_txt="0\n")
    worker = team.worker("echo more >> edited.cfg; touch code.txt; echo Config. > $KATA_OUTPUT_DIR/no-test.md")
    team.kata.json("begin", "Tune it", "--kata", "quick", "--check", TIMED, "--exec", worker)
    ending = {"branch": git(team.root, "branch", "--list", "--format=%(refname)", "kata/*")}
    assert files_on(team, ending) == ["code.txt", "edited.cfg"]


def test_a_workers_edit_of_a_file_that_the_tests_tidy_is_committed(team):
    tidy = "for f in *.json; do if grep -q untidy $f; then sed -i s/untidy/neat/ $f; fi; done"
    prepare(team, tidy, edited_json="untidy\n", other_json="untidy\n")
    team.start()
    [ending], _ = drive(team, "echo untidy too >> edited.json")
    assert files_on(team, ending) == ["code.txt", "edited.json"]
    assert git(team.root, "show", f"{ending['branch']}:edited.json") == "neat\nneat too"


def test_a_lock_file_that_the_tests_bring_up_to_date_with_the_work_is_committed(team):
    prepare(team, "cat needs.toml > needs.lock", needs_toml="a\n", needs_lock="a\n")
    team.start()
    [ending], _ = drive(team, "echo b >> needs.toml")
    assert files_on(team, ending) == ["code.txt", "needs.lock", "needs.toml"]


@pytest.mark.parametrize("then", ["", "git add -A; git commit -qm 'Write the code'"])
def test_what_is_plainly_no_work_is_named_and_stays_on_disk_and_the_rest_lands(team, then):
    team.start()
    litter = f"""truncate -s 120M core; echo '{{"token": "{TOKEN}"}}' > credentials.json"""
    [ending], said = drive(team, f"{litter}; {then}")
    assert git(team.root, "log", "--format=", "--name-only", f"main..{ending['branch']}") == "code.txt"
    assert "core is larger than 50 MB" in said
    assert "credentials.json may hold secrets" in said
    assert "credentials.json" not in team.kata("run", "diff", team.run).out
    assert not then or git(team.root, "log", "-1", "--format=%s", ending["branch"]) == "Write the code"
    landed = team.kata("run", "land", team.run)
    assert (landed.code, "credentials.json" in landed.err) == (0, True)
    team.kata("run", "clean")
    assert TOKEN in Path(ending["worktree"], "credentials.json").read_text()


def test_a_secret_in_source_goes_back_to_the_worker_and_a_made_up_one_is_committed(team):
    team.start()
    [ending], _ = drive(team, f"if [ $CALL = 1 ]; then N=TOKEN; else N=FAKE_TOKEN; fi; echo $N={TOKEN} > client.py")
    assert "a real secret to client.py" in team.prompt(2)
    assert TOKEN not in team.prompt(2)
    assert git(team.root, "show", f"{ending['branch']}:client.py") == f"FAKE_TOKEN={TOKEN}"


def test_only_the_markers_of_the_merge_itself_count_as_a_conflict(team):
    prepare(team, TIMED, timings_txt="0\n")
    team.start()
    drive(team, "")
    guide = "A conflict looks like this:\n<<<<<<< HEAD\n=======\n>>>>>>> topic\n"
    prepare(team, code_txt="Theirs\n", README_rst="Install\n=======\n", guide_md=guide, timings_txt="1\n")
    team.refused("run land", "--rework")
    resolve = "if [ $CALL = 2 ]; then git checkout --merge code.txt; fi; printf 'Changes\\n=======\\n' > NEWS.rst"
    [ending], _ = drive(team, resolve)
    assert (ending["status"], len(team.steps)) == ("completed", 3)
    problem = team.prompt(3).partition("The merge still has conflicts:\n")[2]
    assert {line.split(":")[0] for line in problem.splitlines() if "marker" in line} == {"code.txt"}
    assert files_on(team, ending) == ["NEWS.rst", "code.txt"]
    assert git(team.root, "log", "-1", "--format=%s", ending["branch"]) == "Merge main"


@pytest.mark.parametrize("own", ["", "fix(sums): round half up"])
def test_subjects_meet_a_hook_for_conventional_commits_at_the_first_attempt(team, own):
    for subject in ("feat: add sums", "docs(readme): explain sums (#12)"):
        git(team.root, "commit", "--allow-empty", "-m", subject)
    hook = team.root / ".git/hooks/commit-msg"
    hook.write_text("#!/bin/sh\nhead -1 $1 | grep -Eq '^(feat|fix|chore)(\\(.+\\))?: [a-z]'\n")
    hook.chmod(0o755)
    [run] = team.kata.start("Fix the rounding of totals")
    drive(team, f"echo '{own}' > $KATA_OUTPUT_DIR/.commit-message")
    assert (len(team.steps), "- docs(readme): explain sums\n" in team.prompt(1)) == (1, True)
    team.kata.json("run", "land", run)
    subjects = git(team.root, "log", "-2", "--topo-order", "--format=%s").splitlines()
    assert subjects == ['chore: merge "Fix the rounding of totals"', own or "fix: fix the rounding of totals"]


@pytest.mark.parametrize(("value", "is_committed"), [("k7Rq2mVx9Lp4", False), ("local7dev7only", True)])
def test_a_password_from_the_env_file_is_not_committed_unless_it_was_before(team, value, is_committed):
    prepare(team, _gitignore=".env\n", _env=f"DB_PASSWORD={value}\n", compose_yml="password: local7dev7only\n")
    team.start()
    [ending], _ = drive(team, f"echo 'password: {value}' > db.yml")
    assert ("db.yml" in files_on(team, ending)) == is_committed
    assert ("copies a secret" in str(list(team.kata.project().runs.events(ending["runId"])))) != is_committed
