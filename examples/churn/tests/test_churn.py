import os
import subprocess
import sys
from uuid import uuid4

import kata_churn
import pytest

pytest_plugins = ["kata.testing"]


@pytest.fixture
def project(make_project):
    project = make_project("Search", "Login")
    subprocess.run(["git", "init", "-q"], cwd=project.work_dir, check=True)
    return project


def commit(project, *names, times=1, date=None):
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull} | ({"GIT_COMMITTER_DATE": date} if date else {})
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for _ in range(times):
        for name in names:
            (project.work_dir / name).write_text(str(uuid4()))
        for args in (["add", *names], ["commit", "-qm", "Edit"]):
            subprocess.run([*git, *args], cwd=project.work_dir, env=env, check=True)


def test_commits_count_once_though_two_runs_were_open(project, run_plugin):
    commit(project, "café menu.py", "calm.py", times=4)
    commit(project, "café menu.py")
    cooldown = run_plugin(kata_churn, project=project)
    [proposal] = cooldown.proposals
    assert (proposal.subject, proposal.priority, len(proposal.related_bet_ids)) == ("café menu.py", "low", 2)
    assert proposal.rationale.startswith("5 commits")
    assert len(cooldown.run_summaries[0].extras["churn"]["commitsByFile"]["calm.py"]) == 4


def test_commits_before_the_cycle_do_not_count(project, run_plugin):
    commit(project, "old.py", times=5, date="2001-01-01T00:00:00Z")
    assert run_plugin(kata_churn, project=project).proposals == []


def test_the_busiest_file_that_is_neither_ignored_nor_deleted_is_chosen(project, run_plugin):
    commit(project, "a.py", "b.py", "a.lock", "a-gone.py", times=2)
    commit(project, "b.py", "a.lock", "a-gone.py", times=2)
    (project.work_dir / "a-gone.py").unlink()
    cooldown = run_plugin(kata_churn, project=project, settings={"minCommits": 2, "maxProposals": 1})
    assert [(p.subject, p.priority) for p in cooldown.proposals] == [("b.py", "medium")]


def test_a_project_without_git_gets_no_proposal_and_no_error(make_project, run_plugin):
    assert run_plugin(kata_churn, project=make_project("Search")).proposals == []


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name")
def test_a_name_that_is_not_utf8_does_not_hide_other_files(project, run_plugin):
    commit(project, os.fsdecode(b"caf\xe9.py"), "busy.py", times=5)
    assert [p.subject for p in run_plugin(kata_churn, project=project).proposals] == ["busy.py"]
