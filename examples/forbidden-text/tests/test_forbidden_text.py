import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import kata_forbidden_text
import pytest

from kata import Blocked, Condition, Flavor, Step, Verdict, hookimpl, record_of

pytest_plugins = ["kata.testing"]


@pytest.fixture
def start(make_project):
    """Return a project in a git repository, and its run, whose one step has the condition."""

    def start(begin=True, **plugins):
        config = {"flavors": {"default": {"build": "searched"}}}
        plugins = {"forbidden-text": kata_forbidden_text, **plugins}
        project = make_project("Search", stages=["build"], config=config, plugins=plugins)
        subprocess.run(["git", "init", "--quiet"], cwd=project.work_dir, check=True)
        project.definitions.add_step(Step.build(type="tidy", exit_gate={"conditions": [{"type": "no-forbidden-text"}]}))
        steps = [{"stepName": "tidy", "stepType": "tidy"}]
        flavor = Flavor.build(name="searched", stage_category="build", steps=steps, synthesis_artifact="notes")
        project.definitions.add_flavor(flavor)
        run = project.cycles.get("latest").bets[0].run_id
        if begin:
            project.stages.start(run)
        return project, run

    return start


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Have new processes find this plugin, as if it were installed."""
    package = tmp_path / "kata_forbidden_text-0.1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: kata-forbidden-text\nVersion: 0.1.0\n")
    (package / "entry_points.txt").write_text("[kata.plugins]\nforbidden-text = kata_forbidden_text\n")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(Path(__file__).parents[1])]))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def forbidding(function):
    return SimpleNamespace(kata_forbidden_texts=hookimpl(function))


def test_a_forbidden_text_blocks_the_step_until_it_is_removed(start):
    project, run = start()
    file = project.work_dir / "app.py"
    file.write_text("x = 1\ny = 2  # DO NOT MERGE\n")
    with pytest.raises(Blocked, match=r"app\.py:2:"):
        project.steps.complete(run)
    file.write_text("x = 1\n")
    assert project.steps.complete(run).status == "completed"


def test_the_search_is_made_again_at_the_last_check(start):
    project, run = start()
    (project.work_dir / "notes.md").write_text("Tidied.")
    project.artifacts.record(run, "notes.md")
    project.steps.complete(run)
    (project.work_dir / "app.py").write_text("# DO NOT MERGE\n")
    with pytest.raises(Blocked, match=r"(?s)last check fails.*app\.py:1:"):
        project.stages.complete(run)
    (project.work_dir / "app.py").unlink()
    assert project.stages.complete(run).status == "completed"


def test_the_search_is_made_again_on_the_merge_before_it_lands(start, installed):
    project, run = start(begin=False)
    root = project.work_dir

    def kata(*words):
        return subprocess.run([sys.executable, "-m", "kata", *words], cwd=root, capture_output=True, text=True)

    def commit():
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        subprocess.run(["git", "add", "--all", "--", ":!.kata"], cwd=root, check=True)
        subprocess.run(["git", *identity, "commit", "--quiet", "--allow-empty", "-m", "Work"], cwd=root, check=True)

    commit()
    worker = "sh -c 'echo x > new.py; echo Done. > $KATA_OUTPUT_DIR/notes.md'"
    assert kata("run", "drive", run, "--worktree", "--exec", worker).returncode == 0
    (root / "app.py").write_text("# DO NOT MERGE\n")
    commit()
    refused = kata("run", "land", run)
    assert (refused.returncode, "app.py:1:" in refused.stderr) == (3, True)
    (root / "app.py").unlink()
    commit()
    assert (kata("run", "land", run).returncode, (root / "new.py").exists()) == (0, True)


def test_ignored_files_and_katas_own_are_not_searched(start):
    project, run = start()
    (project.work_dir / ".gitignore").write_text("notes.txt\n")
    for file in (project.work_dir / "notes.txt", project.kata_dir / "rules.txt"):
        file.write_text("DO NOT MERGE")
    assert project.steps.complete(run).status == "completed"


def test_another_plugin_forbids_more(start):
    project, run = start(debugging=forbidding(lambda: ["breakpoint()"]))
    (project.work_dir / "app.py").write_text("breakpoint()\n")
    with pytest.raises(Blocked, match=r"app\.py:1:breakpoint"):
        project.steps.complete(run)


@pytest.mark.filterwarnings("ignore::kata.KataWarning")
@pytest.mark.parametrize("function", [lambda: 1 / 0, lambda: [""]], ids=["raises", "blank"])
def test_a_plugin_that_fails_blocks_the_step_and_is_named(start, function):
    project, run = start(broken=forbidding(function))
    with pytest.raises(Blocked, match="Plugin 'broken'"):
        project.steps.complete(run)


def test_a_dry_check_searches_nothing(start):
    project, _ = start()
    arguments = {"condition": Condition(type="no-forbidden-text"), "context": None, "dry": True}
    [answer] = project.plugins.call("kata_check_condition", record_of(Verdict), **arguments)
    assert answer.value.status == "undetermined"


def test_doctor_notes_a_method_that_never_searches(start, make_project):
    unused = make_project(plugins={"forbidden-text": kata_forbidden_text})
    assert [finding.problem for finding in unused.doctor().findings] == ["No step searches for forbidden text."]
    project, _ = start()
    assert not any("forbidden" in finding.problem for finding in project.doctor().findings)
