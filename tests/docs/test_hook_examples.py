"""Each hook's example in docs/hooks.md, run as a trusted project file. Its test is named after the hook."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from kata import MethodChange, Project, Proposal
from kata_plugins.proof.runners.suite import all_runners, run_suite
from support.cli import Kata, gate, git, passes
from support.hooks import HOOKS
from support.loopback import Reply, serving
from support.plugins import add_package
from support.trial import Trial, work

PAGE = Path(__file__).parents[2] / "docs" / "hooks.md"
IMPORTS = "from pathlib import Path\nfrom pydantic import BaseModel\nfrom kata import *\n"


def hook_of(test_name):
    return next((hook for hook in HOOKS if test_name.startswith(f"test_{hook}_")), None)


@pytest.fixture
def example(kata, request):
    hook = hook_of(request.node.name)
    section = PAGE.read_text(encoding="utf-8").split(f"### {hook}\n")[1].split("\n##")[0]
    code = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[-1]
    assert f"def {hook}(" in code
    kata.write(".kata/plugins/example.py", IMPORTS + code)
    kata.json("plugins", "trust")
    return kata


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make the example an installed package for new processes, as a hook that is called before the config needs."""

    def install(kata, hook):
        site = Kata(tmp_path / "site")
        site.write("example.py", (kata.dir / "plugins/example.py").read_text())
        (kata.dir / "plugins/example.py").unlink()
        site.write("example-1.dist-info/METADATA", "Name: example\nVersion: 1\n")
        site.write("example-1.dist-info/entry_points.txt", f"[kata.plugins]\nexample = example [{hook}]\n")
        monkeypatch.setenv("PYTHONPATH", str(site.root))

    return install


def cooldown(kata):
    return kata.json("cooldown", "latest", "--strict")


def tools(kata):
    [run] = kata.start()
    kata.json("stage", "start", run, "--flavor", "ours")
    return [tool["name"] for tool in kata.json("step", "next", run)["resources"]["tools"]]


def tool(name):
    return {"tools": [{"name": name, "purpose": "To help"}]}


def test_every_hook_has_a_test_of_its_example():
    tests = [name for name, test in globals().items() if hook_of(name) and "example" in test.__code__.co_varnames]
    assert {hook_of(name) for name in tests} == set(HOOKS)


def test_kata_check_work_has_a_migration_wait_for_a_person(example):
    example.define("ours", {"type": "work"})
    [run] = example.start()
    example.json("stage", "start", run, "--flavor", "ours")
    example.write("migration.sql", "DROP TABLE users;")
    assert example.error("step", "complete", run, code=3)["code"] == "gate-pending"
    example.json("approve", "migration")
    assert example.json("step", "complete", run)["status"] == "completed"


def test_kata_aggregate_resources_adds_a_tool_to_build_steps(example):
    example.define("ours", {"type": "work", "resources": tool("own")})
    assert tools(example) == ["own", "lint"]


def test_kata_merge_resources_keeps_only_the_current_steps(example):
    example.define("ours", {"type": "work", "resources": tool("own")}, resources=tool("shared"))
    assert tools(example) == ["own"]


def test_kata_load_run_summary_replaces_an_imported_runs_summary(example):
    imported, _ = example.start("Old", "New")
    example.write(f".kata/runs/{imported}/imported.txt", "")
    assert [summary["stagesTotal"] for summary in cooldown(example)["runSummaries"]] == [0, 1]


def test_kata_enrich_run_summary_counts_notes(example):
    [run] = example.start()
    example.write(f".kata/runs/{run}/notes.md", "A note")
    assert cooldown(example)["runSummaries"][0]["extras"] == {"example": {"notes": 1}}


def test_kata_analyze_proposes_a_write_up(example):
    example.start("Search")
    assert [p["description"] for p in cooldown(example)["proposals"] if p["plugin"] == "example"] == [
        "Write up: Search"
    ]


def test_kata_adjust_proposal_raises_security_work(example):
    example.start("Search", "Security")
    priorities = {p["description"].split()[-1]: p["priority"] for p in cooldown(example)["proposals"]}
    assert priorities == {"Security": "high", "Search": "medium"}


def test_kata_proposal_key_merges_all_learnings(example):
    example.start()
    for category in ("testing", "design"):
        example.json("knowledge", "add", f"Mind the {category}", "--category", category, "--confidence", 0.9)
    fates = example.json("cooldown", "latest", "--explain")["explanations"]
    fates = [each["fate"] for each in fates if each["source"] == "learning"]
    assert fates.count("kept") == 1
    assert "merged" in fates


def test_kata_proposal_rank_puts_small_work_first(example):
    example.json("cycle", "new")
    for bet, appetite in (("A large bet", 30), ("The small bet", 5)):
        example.json("cycle", "add-bet", "latest", bet, "--stages", "build", "--appetite", appetite)
    example.json("cycle", "start", "latest")
    assert [proposal["suggestedAppetite"] for proposal in cooldown(example)["proposals"]] == [5, 30]


def test_kata_report_sections_adds_a_table(example):
    example.start("Search")
    [section] = [section for section in cooldown(example)["sections"] if section["plugin"] == "example"]
    assert (section["title"], section["rows"]) == ("Artifacts", [["Search", 0]])


def test_kata_learnings_stores_a_learning_about_nine_bets(example):
    example.start(*(f"Bet {number}" for number in range(9)))
    cooldown(example)
    assert "More than eight bets were taken on." in example("knowledge", "query", "--json").out


def test_kata_check_condition_blocks_until_there_is_a_changelog(example):
    example.define("ours", {"type": "work", "exitGate": gate({"type": "has-changelog"})})
    [run] = example.start()
    example.json("stage", "start", run, "--flavor", "ours")
    assert example.error("step", "complete", run, code=3)["code"] == "gate-unmet"
    example.write("CHANGELOG.md", "")
    assert example("step", "complete", run).code == 0


def test_kata_select_flavors_chooses_fix_for_a_bug(example):
    runs = example.start("A bug in search", "Login")
    assert [example.json("stage", "start", run)["selectedFlavors"] for run in runs] == [["fix"], ["implement"]]


def test_kata_executors_leaves_a_stub_of_each_artifact(example):
    example.define("ours", {"type": "work", "artifacts": [{"name": "notes", "extension": ".md"}]})
    [run] = example.start()
    example.json("stage", "start", run, "--flavor", "ours")
    assert example.json("run", "drive", run, "--executor", "stubs")["runs"][0]["status"] == "completed"
    folder = example.project().runs.folder(run)
    stubs = [folder.file(each.file_path).read_text() for each in folder.artifacts() if each.logical_name == "notes"]
    assert stubs == ["To be written."]


def test_kata_scheduler_announces_each_run(example):
    example.define("ours", {"type": "work"})
    [run] = example.start()
    example.json("stage", "start", run, "--flavor", "ours")
    result = example("run", "drive", run, "--exec", "sh -c 'echo Done > $KATA_OUTPUT_DIR/notes.md'")
    assert result.code == 0
    assert f"Now driving {run}" in result.err


def test_kata_methodologies_offers_a_method_to_init(example):
    example.write(".kata/plugins/method/katas/quick.json", {"name": "quick", "stages": ["build"]})
    example.json("init", "--methodology", "ours")
    assert example.read(".kata/katas/quick.json")["stages"] == ["build"]


def test_kata_init_installs_a_prompt_once(example):
    assert "Added the house style." in example.json("init")["notes"]
    assert (example.dir / "prompts/house-style.md").read_text() == "Prefer small functions."
    assert "Added the house style." not in example.json("init")["notes"]


def test_kata_settings_model_checks_the_plugins_settings(example):
    def state(limit):
        example.write(".kata/config.json", {"plugins": {"settings": {"example": {"limit": limit}}}})
        return next(p["state"] for p in example.json("plugins", "list") if p["name"] == "example")

    assert [state(5), state("many")] == ["active", "failed"]


def test_kata_merge_proposals_keeps_the_larger_appetite(example):
    for run, severity in zip(example.start("Search", "search"), ("low", "high"), strict=True):
        example.json("gap", "record", run, "Untested", "--severity", severity)
    example.project().configure({"proposals": {"priorityBySource": {"run-gap": "low"}}})
    assert [p["suggestedAppetite"] for p in cooldown(example)["proposals"] if p["source"] == "run-gap"] == [20]


def test_kata_draft_cycle_takes_one_proposal(example):
    example.start("Search", "Login")
    cooldown(example)
    drafted = example.json("cycle", "new", "--from", "latest")
    assert (len(drafted["cycle"]["bets"]), len(drafted["didNotFit"])) == (1, 1)


def test_kata_change_basis_lets_a_change_of_settings_overwrite_an_edit(example):
    project = example.project()
    change = MethodChange(config={"project.name": "Proposed"})
    proposal = project.proposals.add(
        Proposal(description="Rename", rationale="Why not", priority="low", source="us", change=change)
    )
    project.configure({"project": {"name": "Edited"}})
    example.json("proposal", "apply", proposal.id)
    assert example.project().config.project.name == "Proposed"


def test_kata_gap_index_matches_gaps_by_their_first_word(example):
    for run, text in zip(example.start("Search", "Login"), ("Docs are stale", "docs lack examples"), strict=True):
        example.json("gap", "record", run, text, "--severity", "low")
    assert [one["subject"] for one in cooldown(example)["proposals"] if one["source"] == "cross-gap"] == ["docs"]


def test_kata_outside_usage_adds_a_cost_to_each_run(example):
    example.start("Search", "Login")
    assert cooldown(example)["report"]["costUsed"] == 5


def test_kata_read_backlog_reads_a_todo_file(example):
    example.write("todo.txt", "Fix the login\nx Ship it\n")
    example.json("cycle", "new")
    result = example.json("cycle", "import", "latest", "todo.txt")
    assert [bet["title"] for bet in result["added"]] == ["Fix the login"]
    assert result["skipped"] == [{"title": "x Ship it", "reason": "closed"}]


def test_kata_test_runners_reads_a_tap_log(example):
    command = """printf '1..2\\nok 1 - adds\\nnot ok 2 - caps\\n' > "$TAP_LOG" """
    suite = run_suite(command, example.root, timeout=60, runners=all_runners(Project(example.root)))
    assert suite.runners == ["tap"]
    assert {case.id: case.outcome for case in suite.cases.values()} == {"adds": "passed", "caps": "failed"}


def test_kata_event_notes_the_last_run(example):
    [run] = example.start()
    example.finish(run)
    assert (example.root / "last-run.txt").read_text() == run


def test_kata_refuse_bypass_keeps_the_review(example):
    [run] = example.start(stages="plan,build,review")
    example.json("stage", "skip", run, "--reason", "Planned")
    refusal = example.error("stage", "skip", run, "--stage", "review", "--reason", "Small", code=3)
    assert "Every change is reviewed." in refusal["message"]


def test_kata_doubt_decision_holds_a_change_of_licence(example):
    [run] = example.start()
    for kind in ("library", "licence"):
        example.json("decision", "record", run, "--type", kind, "--selected", "MIT")
    assert [waiting["reason"] for waiting in example.json("gate", "list")] == ["A change of licence to MIT"]


def test_kata_prompt_sections_adds_the_house_style(example):
    [run] = example.start()
    example.json("stage", "start", run)
    prompt = example.json("step", "next", run)["prompt"]
    assert "## House Style\n\nPrefer small functions.\n\n## Artifacts to Write" in prompt


def test_kata_validate_flavor_demands_an_exit_gate(example):
    example.define("ours", {"type": "work", "artifacts": [{"name": "notes"}]})
    assert example("--json", "flavor", "validate", "ours").data["errors"] == ["Step work has no exit gate."]


def test_kata_doctor_checks_gives_the_method_an_owner(example):
    assert "Nobody owns the method." in example("doctor").out
    example.json("doctor", "--fix")
    assert (example.dir / "OWNERS").read_text() == "The whole team"


def test_kata_addhooks_declares_a_hook(example):
    assert "kata_reviewers(run, settings, config, project)" in example("plugins", "hooks").out


def test_kata_config_sections_checks_a_packages_own_section(example, tmp_path):
    file = example.root / ".kata/plugins/example.py"
    entry = "[kata.plugins]\ndeploys = deploys [kata_config_sections]\n"
    env = add_package(tmp_path / "site", "deploys", entry, file.read_text())
    file.unlink()
    assert "deploys" in example.process("schema", "config", env=env).data["properties"]
    example.write(".kata/config.json", {"deploys": {"regoin": "us"}})
    assert "`deploys.regoin`, did you mean `region`?" in example.process("status", env=env).err
    example.write(".kata/config.json", {"deploys": {"region": 7}})
    assert "`deploys.region`: should be a valid string" in example.process("status", env=env).err


def test_kata_before_move_holds_every_run_during_a_freeze(example):
    [run] = example.start()
    freeze = example.write("FREEZE", "")
    assert example.error("stage", "start", run, code=3)["message"] == "The code is frozen."
    freeze.unlink()
    assert example.json("stage", "start", run)["status"] == "running"


def test_kata_before_write_refuses_a_record_in_an_archived_run(example):
    [run] = example.start()
    example.write(f".kata/runs/{run}/archived", "")
    assert (
        example.error("gap", "record", run, "Late", "--severity", "low", code=3)["message"] == "This run is archived."
    )


def test_kata_before_drive_adds_a_bet_that_the_drive_does(example):
    example.start()
    assert "Tidy up" in example("--json", "cycle", "drive", "latest", "--in-place", "--exec", "false").out


def test_kata_goal_progress_is_shown_by_status(example):
    example.start()
    assert "Goal: Ship by spring" in example("status").out


def test_kata_run_notices_are_shown_in_a_runs_status(example):
    [run] = example.start()
    assert example.json("run", "status", run)["notices"] == ["Nobody reviews this run."]


def test_kata_checkout_moves_the_checks_to_another_folder(example):
    example.write("app/here", "")
    trial = Trial(example, work(exit=gate(passes('test -e here && test "$KATA_BASE_COMMIT" = r1042'))))
    assert trial.do("step complete")["workDir"] == str(example.root / "app")


def test_kata_tree_id_is_stored_with_a_check(example):
    example.write("CHECKSUM", "abc")
    trial = Trial(example)
    trial.do("step complete")
    assert trial.steps[0]["exitCheck"]["tree"] == "abc"


def test_kata_user_name_is_stored_with_an_approval(example):
    trial = Trial(example)
    trial.do("gate set", "--gate-id", "legal")
    assert trial.approve()[0]["approvedBy"] == "Release desk"


def test_kata_landings_are_shown_in_a_runs_status(example):
    trial = Trial(example)
    with example.project().runs.edit(trial.id) as editor:
        editor.emit("run-placed", workDir="app", branch="topic")
    assert trial.do("run status")["landing"] == {"branch": "topic", "target": "trunk", "state": "unlanded"}


def test_kata_confine_wraps_a_gates_command(example):
    trial = Trial(example, work(exit=gate(passes('test "$OFFLINE" = 1'))))
    assert trial.do("step complete")["status"] == "completed"


def test_kata_mask_secrets_adds_a_shape_to_the_built_in_ones(example):
    [run] = example.start()
    runs = example.project().runs
    runs.record_stop(run, "run-blocked", reason=f"acme_0123456789ab and ghp_{'a' * 36} failed")
    assert list(runs.events(run))[-1].reason == "[redacted] and [redacted] failed"


def test_kata_find_tree_gives_the_folder_of_a_named_tree(example, install):
    [run] = example.start()
    with example.project().runs.edit(run) as editor:
        editor.emit("run-placed", workDir="tree:copy-1")
    install(example, "kata_find_tree")
    code = f"import kata; print(kata.Project().runs.state({run!r}).tree)"
    found = subprocess.run([sys.executable, "-c", code], cwd=example.root, capture_output=True, text=True)
    assert found.stdout.strip() == str(example.root.parent / "copies/copy-1")


def test_kata_locate_shares_the_state_with_a_copy(example, install):
    [run] = example.start()
    copy = Kata(example.root.parent / "copy")
    copy.write("COPY_OF", str(example.root))
    install(example, "kata_locate")
    assert copy.process("--json", "run", "status", run).data["run"]["id"] == run


def test_kata_secret_variables_keeps_a_variable_from_a_gate(example, install, monkeypatch):
    example.define("ours", {"type": "work", "exitGate": gate(passes("env > seen.txt"))})
    [run] = example.start()
    example.json("stage", "start", run, "--flavor", "ours")
    install(example, "kata_secret_variables")
    monkeypatch.setenv("ANVIL_TOKEN", "made-up")
    monkeypatch.setenv("ANVIL_COLOUR", "grey")
    example.process("step", "complete", run)
    assert re.findall("^ANVIL.*", (example.root / "seen.txt").read_text(), re.MULTILINE) == ["ANVIL_COLOUR=grey"]


def test_kata_forges_reads_an_issue_from_another_kind_of_forge(example, monkeypatch):
    replies = {
        "/rest/projects/acme/shop/tickets/7": {"link": "-", "subject": "Cap the fee", "text": "At 5%.", "by": "maria"},
        "/rest/projects/acme/shop/members": ["maria"],
    }
    monkeypatch.setenv("KATA_FORGE_TOKEN", "made-up")
    example.write(".kata/config.json", example.read(".kata/config.json") | {"forge": {"kind": "anvil"}})
    with serving(lambda request: Reply(replies[request.path])) as url:
        git(example.root, "init")
        git(example.root, "remote", "add", "origin", f"{url}/acme/shop.git")
        assert "Cap the fee\n\nAt 5%." in example.json("begin", "#7")["prompt"]


def test_kata_before_use_puts_the_project_back(example, install):
    [run] = example.start()
    install(example, "kata_before_use")
    example.dir.rename(example.root / ".kata.away")
    assert example.process("--json", "run", "status", run).data["run"]["id"] == run


def test_kata_after_write_hears_of_each_path(example, install):
    install(example, "kata_after_write")
    cycle = example.process("--json", "cycle", "new").data["cycle"]["id"]
    assert (example.root / "last-change.txt").read_text() == f"cycles/{cycle}.json"


def test_kata_migrate_run_opens_a_run_in_another_format(example, install):
    [run] = example.start()
    log = example.dir / f"runs/{run}/events.jsonl"
    log.rename(log.with_name("exported.json"))
    install(example, "kata_migrate_run")
    assert example.process("--json", "stage", "start", run).data["status"] == "running"


def test_kata_fleet_replayer_is_asked_before_the_fleet(example):
    said, local = [], object()
    options = {"say": said.append}
    [answer] = example.project().plugins.call("kata_fleet_replayer", lambda it: it, local=local, options=options)
    assert (answer.value is local, said) == (True, ["The fleet is down, so the replays are made here."])


def test_kata_before_approve_refuses_an_approval_during_a_freeze(example):
    [run] = example.start()
    gate_id = example.json("ask", run, "May I?")["gateId"]
    freeze = example.write("FREEZE", "")
    assert example.error("approve", gate_id, code=3)["message"] == "Nothing is approved during the freeze."
    freeze.unlink()
    assert example.json("approve", gate_id)[0]["next"] == f"kata next {run}"
