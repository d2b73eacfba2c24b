import compileall
import os
import signal
import time
from pathlib import Path

import pytest

from support.cli import Kata
from support.leftovers import processes_of

_CLEARED = ("KATA_", "ANTHROPIC_", "OPENAI_", "CLAUDE", "CODEX_", "OPENCODE_", "GIT_", "TEMPORAL_")
_CLEARED += ("GH_", "GITHUB_", "GITEA_")
#: These files are left to `make test-slow`.
_SLOW = """
    test_acp test_after_landing test_agent_hooks test_answers test_begin_issue test_browser_stories
    test_builtin_executor test_cards test_change_effects test_chat test_cheats test_check test_check_command
    test_check_reruns test_clean_install test_command_conditions test_comments_in_a_browser test_crashes
    test_cycle_pages test_delivery test_demo test_doctor test_drive_commits test_drive_cycles test_drive_defaults
    test_drive_environment test_drive_landing test_drive_processes test_drive_sandbox test_drive_steps
    test_drive_watching test_drive_worktrees test_driven_edits test_edits test_examples test_executors test_first_use
    test_fleet test_gitea test_github_drive test_goal_story test_going_back test_hook_examples test_improving
    test_invariants test_keeping test_landing test_large_repositories test_last_review test_learning_story
    test_masked_records test_mcp_client test_mcp_server test_mine_reviews test_newcomer test_noise test_notify
    test_old_errors test_oversized test_pages_run test_parallel test_plan test_plan_approval test_plugin_commands
    test_print_mode test_printed_commands test_process test_project_settings test_prompt_input test_proof_in_runs
    test_providers test_pull_story test_pull_trust test_pull_turns test_pull_words test_replanning
    test_report_of_landings test_run_report test_runners_compiled test_runners_node test_runners_python test_short_way
    test_standing test_starting_and_stopping test_stats test_stored_runs test_stored_state test_sync test_trees
    test_trials test_tutorial test_ui test_ui_in_a_browser test_watching_requests
""".split()  # noqa: SIM905

# A shell's background job ignores Ctrl-C, and so would every process that a test means to interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart():
    """Where PYTHONDONTWRITEBYTECODE is set, each `kata` process would otherwise spend half of its time compiling."""
    for folder in ("kata", "plugins"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that is skipped costs nothing, so `make test` keeps it, and says why it was skipped."""
    for item in items:
        if item.path.stem in _SLOW and not any(mark.args[0] for mark in item.iter_markers("skipif")):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def no_process_is_left_behind(tmp_path_factory):
    """The session fails if a process that a test started is still alive ten seconds after the last test."""
    yield
    deadline = time.monotonic() + 10
    while (left := processes_of(tmp_path_factory.getbasetemp())) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert left == []


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's project, provider accounts, git settings or trusted files."""
    for name in list(os.environ):
        if name.startswith(_CLEARED) and name != "GIT_SSL_CAINFO":
            monkeypatch.delenv(name)
    user = tmp_path_factory.mktemp("user")
    for kind in ("STATE", "CONFIG", "DATA", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(user / kind.lower()))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "kata tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@example.invalid")


@pytest.fixture
def bare(tmp_path):
    """The command line in an empty folder."""
    root = tmp_path / "project"
    root.mkdir()
    return Kata(root)


@pytest.fixture
def kata(bare):
    """The command line in a new shape-up project whose tests pass."""
    bare.json("init", "--test-command", "exit 0")
    return bare
