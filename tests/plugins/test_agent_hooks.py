"""What `kata-hook` answers."""

import io
import json
import subprocess
import sys

import pytest

from kata_plugins.skill.hooks import commands, main
from support.cli import ALIASES, HUMAN, gate

PATCH = "*** Begin Patch\n*** Update File: {}\n@@\n-a\n+.kata/config.json\n*** End Patch"


@pytest.fixture
def hook(kata, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def send(name, **fields):
        event = {"hook_event_name": name, "session_id": "one", "cwd": str(kata.root), **fields}
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        main()
        printed = capsys.readouterr()
        assert printed.err == ""
        return json.loads(printed.out)

    return send


@pytest.fixture
def shell(hook):
    return lambda command, **fields: hook("BeforeTool", tool_name="Bash", tool_input={"command": command}, **fields)


def ready_run(kata, bet="Add search", **first_step):
    kata.define("plain", {"type": "first", **first_step}, {"type": "second"})
    [run] = kata.start(bet)
    kata.json("stage", "start", run, "--flavor", "plain")
    return run


@pytest.mark.parametrize(
    "command",
    [
        "kata approve g1",
        "kata land",
        "kata --json --cwd . hai g1 --note --agent",
        "pytest -q && X=1 uv run kata reject g1 --reason no",
        "echo it\\'s fine # isn't it\n.venv/bin/kata run \\\n  land abc",
        "env -u KATA_RUN python3 -m kata keiko land latest",
        "bash -lc 'kata cycle drive latest --land'",
        "out=$(kata plugins trust x)",
        'echo "$(kata approve g1)"',
        "n=$((1 + ${STEP:-1})); kata approve g1",
        "case $1 in a) kata approve g1;; esac",
        "go() { kata approve g1; }; go",
        "cat > notes.md <<EOF\n$(date)\nEOF\nrm .kata/config.json",
        "if true; then kata init --test-command=true; fi",
        "kata skill remove-hooks",
        "kata run replan abc",
        "kata ui --no-open",
        "kata cycle drive latest --fleet",
        "kata fleet worker",
        "kata fleet cancel",
        "kata step complete abc --force --reason x",
        "kata stage skip abc",
        "echo {} >.kata/config.json",
        "cat <<'EOF' >> .kata/runs/a/events.jsonl\nit's\nEOF",
        "echo x | tee -a '.kata/config.json'",
        "cd .kata/scratch && sed -i s/a/b/ ../config.json",
        "cp mine.json .kata/config.json",
        "rm -rf .kata/",
        "git rm -r .kata/runs",
        "git -C .kata rm -r runs",
        "git clean -fd .kata",
        "find .kata -name '*.json' -delete",
        "echo x > $PWD/.kata/config.json",
        "rm -rf $(pwd)/.kata",
        "(cd .kata && (cd scratch; ls); rm config.json)",
        'cd "$(git rev-parse --show-toplevel)" && rm .kata/config.json',
        "uv run --project . kata approve g1",
        '"${KATA_BIN}" approve g1',
        "cat <<-EOF\n\tx\n\tEOF\nkata approve g1\ncat <<EOF\nEOF",
        f"apply_patch <<'EOF'\n{PATCH.format('.kata/config.json')}\nEOF",
        "git apply <<EOF\n--- a/.kata/config.json\n+++ b/.kata/config.json\nEOF",
    ],
)
def test_a_command_is_refused(kata, shell, command):
    kata.project().configure({"gates": {"agentBypass": False}})
    assert shell(command)["decision"] == "deny"


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "kata approve; rm .kata/config.json"',
        'git commit -m "$(cat <<\'EOF\'\nSay "why"\nkata approve g1\nEOF\n)"',
        "cat > notes.md <<EOF\nkata approve g1\nEOF",
        "grep -r 'kata land' . # kata approve",
        "grep '>' .kata/config.json",
        "cat > notes.md <<'END-DOC'\nkata approve g1\nEND-DOC",
        "cat > notes.md <<EOF\n  EOF\nkata approve g1\nEOF",
        "(cd .kata && ls); echo x > out.txt",
        "state=$(cd .kata && pwd); touch a",
        "cd .kata; ls; cd -; touch a",
        "pushd .kata; ls; popd; touch a",
        "cd .kata && cat config.json > $TMPDIR/copy.json",
        "case $1 in a) touch a;; esac",
        "rsync -a src/ out/ --exclude .kata",
        "git clean -fd -e .kata; git clean -n .kata",
        "find . -name '*.pyc' -not -path '.kata/*' -delete",
        "git checkout main -- .kata",
        "git apply --check <<EOF\n--- a/.kata/config.json\nEOF",
        "mkdir -p .kata .kata/scratch",
        "echo kata approve",
        "kata approve g1 --agent",
        "kata approve --help",
        "kata ask abc 'approve?'",
        "kata cycle drive latest",
        "kata cooldown latest --force",
        "cd .kata && cat config.json 2>&1 >/dev/null",
        "sed -n 1p .kata/config.json < .kata/config.json",
        "cp .kata/config.json copy.json; git add .kata",
        "mkdir -p .kata/scratch/a && echo x > .kata/scratch/a/notes.md",
        "echo x > .kata/worktrees/a/app.py",
        "touch my.kata other/.kata/config.json",
        f"apply_patch <<'EOF'\n{PATCH.format('app.py')}\nEOF",
    ],
)
def test_a_command_is_allowed(shell, command):
    assert shell(command) == {}


@pytest.mark.parametrize(
    ("tool", "given", "is_refused"),
    [
        ("Edit", {"file_path": ".kata/config.json"}, True),
        ("write", {"filePath": ".kata/scratch/../config.json"}, True),
        ("edit", {"path": "link/config.json"}, True),
        ("apply_patch", {"command": PATCH.format(".kata/config.json")}, True),
        ("apply_patch", {"patchText": PATCH.format("app.py")}, False),
        ("Write", {"file_path": ".kata/scratch/a.md", "content": "kata approve"}, False),
        ("Read", {"file_path": ".kata/config.json"}, False),
    ],
)
def test_edit_tools_are_kept_out_of_the_state(kata, hook, tool, given, is_refused):
    (kata.root / "link").symlink_to(kata.dir)
    answer = hook("PreToolUse", tool_name=tool, tool_input=given).get("hookSpecificOutput", {})
    assert answer.get("permissionDecision") == ("deny" if is_refused else None)


def test_bypasses_are_allowed_where_the_config_says_so(kata, shell):
    kata.project().configure({"gates": {"agentBypass": True}})
    assert shell("kata step complete abc --force") == {}


def test_nothing_is_refused_outside_a_project(shell, tmp_path_factory):
    assert shell("kata init --test-command true", cwd=str(tmp_path_factory.mktemp("empty"))) == {}


def test_the_tables_know_every_alias_of_their_commands():
    named = {entry.split()[0] for entry in commands.PERSON_ONLY + commands.BYPASSES + commands.TAKES_UP_A_STEP}
    assert {alias: name for alias, name in ALIASES.items() if name in named} == commands.ALIASES


def test_the_start_names_the_run_and_its_step(kata, hook):
    assert hook("SessionStart") == {}
    run = ready_run(kata)
    assert f"{run[:8]} (Add search): at step first" in hook("SessionStart")["hookSpecificOutput"]["additionalContext"]


def test_only_the_session_that_took_up_a_step_is_reminded_and_only_three_times(kata, hook, shell):
    run = ready_run(kata)
    assert hook("Stop") == {}
    for _ in range(3):
        shell(f"kata step next {run} --json")
        assert hook("Stop", session_id="other") == {}
        reason = hook("Stop")["reason"]
        assert f"first, in run {run[:8]}" in reason
        hook("BeforeAgent", prompt=reason)
    assert hook("Stop") == {}


@pytest.mark.parametrize("tool", ["mcp__kata__step_next", "kata_step_next", "mcp_kata_step_start"])
def test_an_mcp_tool_takes_up_a_step(kata, hook, tool):
    hook("PreToolUse", tool_name=tool, tool_input={"run": ready_run(kata)})
    assert hook("Stop")["decision"] == "block"


def test_an_unnamed_run_is_the_one_that_the_session_began(kata, hook, shell):
    ready_run(kata, "Older work")
    shell("kata begin 'Add search'")
    run = ready_run(kata)
    shell("kata next")
    assert run[:8] in hook("Stop")["reason"]


@pytest.mark.parametrize("asks_for_more", [False, True])
def test_the_following_step_counts_only_once_it_is_asked_for(kata, hook, shell, asks_for_more):
    run = ready_run(kata)
    shell(f"kata step complete {run}" + (f" && kata step next {run}" if asks_for_more else ""))
    kata.json("step", "complete", run)
    assert ("second" in hook("Stop").get("reason", "")) == asks_for_more


def test_done_takes_up_the_step_that_it_hands_out(kata, hook, shell):
    kata.write(kata.json("begin", "Totals are wrong", "--kata", "bug-fix")["outputs"][0]["path"], "Rounding")
    shell("kata done -m Found --gap low None")
    kata.json("done")
    assert "reproduce-bug" in hook("Stop")["reason"]


@pytest.mark.parametrize("fields", [{}, {"source": "user"}, {"source": "sdk"}])
def test_a_new_prompt_ends_the_reminders(kata, hook, shell, fields):
    shell(f"kata step next {ready_run(kata)}")
    hook("UserPromptSubmit", prompt="Leave that. What is a monad?", **fields)
    assert hook("Stop") == {}


@pytest.mark.parametrize("source", ["system", "loop_wakeup", "schedule_wakeup"])
def test_an_agent_may_wait_for_its_background_tasks_and_is_reminded_afterwards(kata, hook, shell, source):
    shell(f"kata step next {ready_run(kata)}")
    tests = {"id": "1", "type": "shell", "status": "running", "description": "Run the tests"}
    for _ in range(4):
        assert hook("Stop", background_tasks=[tests]) == {}
    hook("UserPromptSubmit", prompt="The tests have ended.", source=source)
    assert hook("Stop", background_tasks=[])["decision"] == "block"


def test_a_human_gate_ends_the_reminders(kata, hook, shell):
    run = ready_run(kata, exitGate=gate(HUMAN))
    shell(f"kata step complete {run}")
    kata.error("step", "complete", run, code=3)
    assert hook("Stop") == {}


def test_under_the_driver_only_the_refusals_apply(kata, hook, shell, monkeypatch):
    run = ready_run(kata)
    monkeypatch.setenv("KATA_RUN", run)
    shell(f"kata step next {run}")
    assert (hook("SessionStart"), hook("Stop")) == ({}, {})
    assert shell("rm .kata/config.json")["decision"] == "deny"


def in_a_process(stdin, folder):
    script = "from kata_plugins.skill.hooks import main; main()"
    argv = [sys.executable, "-X", "importtime", "-c", script]
    return subprocess.run(argv, input=stdin, cwd=folder, capture_output=True, check=True)


@pytest.mark.parametrize(
    "stdin",
    [b"", b"\xff", b"[]", b'{"hook_event_name": "PreToolUse"}', b'{"hook_event_name":"SessionStart","session_id":"a"}'],
)
def test_a_fault_lets_the_agent_go_on(tmp_path, stdin):
    assert json.loads(in_a_process(stdin, tmp_path).stdout) == {}


def test_the_hook_before_a_tool_loads_no_slow_library(kata):
    event = {"hook_event_name": "BeforeTool", "tool_name": "bash", "tool_input": {"command": "kata approve g1"}}
    done = in_a_process(json.dumps(event).encode(), kata.root)
    assert json.loads(done.stdout)["decision"] == "deny"
    assert [name for name in (b"pydantic", b"click", b"pluggy") if name in done.stderr] == []
