"""What each preset tells its program to permit. `make test-clients` shows that the real programs obey it."""

import json
import re
import shutil
import subprocess
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from kata import Grants
from kata_plugins.executors.command_rules import NEVER_GRANTED, command_rules
from support.stand_in import StandIn

WORKER = Grants(commands=("make test", "kata ask"), reads=(Path("/runs/[one]"),))
REVIEWER = Grants(edits=False, commands=("make test",))
DENIALS = [f"Bash({pattern})" for pattern in NEVER_GRANTED]
GIT_GRANTED = ["git diff", "git diff main..HEAD -- src/a.py", "git diff HEAD~1 --stat", "git diff main...a/b"]
GIT_REFUSED = [f"git diff {rest}" for rest in ("--output=a", "--no-index a .env", "/dev/null .env", "a ~/b", "a ../b")]
NODE = shutil.which("node")


@pytest.fixture
def start(tmp_path, monkeypatch):
    program = StandIn(tmp_path, monkeypatch)

    def run(name, grants=WORKER, flags=""):
        program.attempt(name, grants=grants, arguments=flags.split())
        return program.calls[-1]

    return run


def value_of(flag, call):
    return call.words[call.words.index(flag) + 1]


@pytest.mark.parametrize(
    ("line", "exact", "with_arguments"),
    [
        ("rm -r build && A=1,2 make", ["rm -r build"], ["A=1,2 make"]),
        ("make 2>&1 | tee 'a;b'", ["make 2>&1", "make"], ["tee 'a;b'"]),
        ("(cd web; npm test)", ["cd web", "npm test"], []),
        ("pytest -n $(nproc)", ["nproc"], []),
        ("kata ask", [], ['"$KATA_BIN" ask']),
        ("make 'unclosed", [], []),
    ],
)
def test_each_part_of_a_line_is_granted_and_only_the_last_takes_arguments(line, exact, with_arguments):
    expected = {(text, False) for text in exact} | {(text, True) for text in (line, *with_arguments)}
    assert set(command_rules(Grants(commands=(line,)))) == expected


def test_claude_may_edit_and_run_the_granted_commands(start, tmp_path):
    call = start("claude")
    commands = ["Bash(make test *)", "Bash(kata ask *)", 'Bash("$KATA_BIN" ask *)']
    rules = [*commands, f"Edit(/{tmp_path}/out/**)", r"Read(//runs/\[one\]/**)"]
    assert json.loads(value_of("--settings", call)) == {"permissions": {"allow": rules, "deny": DENIALS}}
    assert (value_of("--permission-mode", call), value_of("--add-dir", call)) == ("acceptEdits", f"{tmp_path}/out")


def test_claude_as_a_reviewer_may_edit_only_its_output(start, tmp_path):
    call = start("claude", REVIEWER, "--settings mine.json")
    rules = call.words[call.words.index("--allowedTools") + 1 : call.words.index("--permission-mode")]
    assert (rules, value_of("--permission-mode", call)) == (
        ["Bash(make test *)", f"Edit(/{tmp_path}/out/**)"],
        "dontAsk",
    )
    assert value_of("--settings", call) == "mine.json"
    assert call.words[call.words.index("--disallowedTools") + 1 : call.words.index("--allowedTools")] == DENIALS


@pytest.mark.parametrize("command", GIT_GRANTED + GIT_REFUSED)
def test_git_may_not_write_a_file_or_read_one_outside_the_repository(start, command):
    assert any(fnmatchcase(command, pattern) for pattern in NEVER_GRANTED) == (command in GIT_REFUSED)
    rules = tomllib.loads(start("gemini", Grants(commands=("git diff",))).policies[0])["rule"]
    decision = next(rule["decision"] for rule in rules if re.match(rule.get("commandRegex", "$"), f'{command}"'))
    assert decision == ("deny" if command in GIT_REFUSED else "allow")


@pytest.mark.parametrize(
    ("name", "flags", "left_out"),
    [
        ("claude", "--permission-mode=plan", "--permission-mode"),
        ("claude", "--dangerously-skip-permissions", "--permission-mode"),
        ("codex", "-sread-only", "--sandbox"),
        ("codex", "--sandbox=read-only", "--sandbox"),
        ("codex", "-c sandbox_mode=read-only", "--sandbox"),
        ("codex", "--skip-git-repo-check", "--skip-git-repo-check"),
        ("pi", "-t read", "--extension"),
    ],
)
def test_a_flag_of_the_users_replaces_the_presets(start, name, flags, left_out):
    assert left_out in start(name).words
    assert left_out not in start(name, flags=flags).words[: -len(flags.split())]


@pytest.mark.parametrize(
    ("grants", "config", "base", "tree"),
    [(REVIEWER, "", ":workspace", "read"), (WORKER, '\ufeffdefault_permissions = "mine"\r\n', "mine", "write")],
)
def test_codex_gets_a_profile_that_builds_on_the_users(start, tmp_path, grants, config, base, tree):
    (tmp_path / "config.toml").write_text(config)
    words = start("codex", grants).words
    settings = tomllib.loads("\n".join(words[index + 1] for index, word in enumerate(words) if word == "-c"))
    files = {":workspace_roots": {".": tree}, f"{tmp_path}/out": "write"}
    assert settings["permissions"][settings["default_permissions"]] == {"extends": base, "filesystem": files}
    assert "--sandbox" not in words


@pytest.mark.parametrize(
    ("path", "by_worker", "by_reviewer"),
    [
        ("src/.hidden/a b.py", True, False),
        ("{tree}/a.py", True, False),
        ("{tree}/out/notes.md", True, True),
        ("out/notes.md", True, True),
        ("out/../a.py", False, False),
        ("../a.py", False, False),
        ("/runs/[one]/run.json", False, False),
    ],
)
def test_geminis_policy_permits_edits_by_their_path(start, tmp_path, path, by_worker, by_reviewer):
    arguments = f'\0"file_path":"{path.format(tree=tmp_path)}"'
    for grants, is_granted in ((WORKER, by_worker), (REVIEWER, by_reviewer)):
        rules = tomllib.loads(start("gemini", grants).policies[0])["rule"]
        decisions = [rule["decision"] for rule in rules if re.match(rule.get("argsPattern", "$"), arguments)]
        assert (decisions[:1] == ["allow"]) == is_granted


@pytest.mark.parametrize(
    ("settings", "own"),
    [
        ('{\n// "policyPaths": ["/old"]\n}', ["{home}/.gemini/policies"]),
        ('\ufeff{"a": "http://b", "policyPaths": [\r\n"~/a", // "/old"\r\n"/b"]}', ["~/a", "/b"]),
    ],
)
def test_gemini_keeps_the_users_policies_first(start, tmp_path, settings, own):
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").write_text(settings)
    *given, kata = [word.removeprefix("--policy=") for word in start("gemini").words if word.startswith("--policy")]
    assert given == [path.format(home=tmp_path) for path in own]
    assert not Path(kata).exists()


def test_opencodes_own_rules_come_last_and_a_reviewer_keeps_only_their_denials(start, tmp_path):
    own = {"bash": {"*": "ask", "make *": "deny"}, "edit": {"*": "allow", "*.key": "deny"}, "webfetch": "deny"}
    (tmp_path / "config").write_text(json.dumps({"permission": own}))
    rules = json.loads(start("opencode", Grants(edits=False, commands=("ls *.py",))).env["OPENCODE_PERMISSION"])
    granted = [("*", "deny"), ("ls ?.py *", "allow"), *((pattern, "deny") for pattern in NEVER_GRANTED)]
    assert list(rules["bash*"].items()) == [*granted, ("make *", "deny")]
    assert list(rules["edit*"].items()) == [("*", "deny"), ("*out/*", "allow"), ("*.key", "deny")]
    assert (rules["webfetch"], rules["external_directory*"]) == ("deny", {f"{tmp_path}/out/*": "allow"})


def test_opencode_is_not_started_if_its_config_cannot_be_read(tmp_path, monkeypatch):
    program = StandIn(tmp_path, monkeypatch)
    (tmp_path / "config").unlink()
    report = program.attempt("opencode")
    assert (report.fatal, "can't read opencode's config" in report.problem) == (True, True)
    assert not (tmp_path / "calls.jsonl").exists()


@pytest.mark.skipif(not NODE, reason="Needs node")
def test_pi_runs_granted_commands_with_plain_arguments_and_no_others(start):
    granted = ["make test", "make test -j2 2>&1 && kata ask 'a; `b`'", '"$KATA_BIN" ask $KATA_RUN "It\'s \\"so\\""']
    refused = ["make tests", "make test; ls", "make test | sh", "make test > a", 'kata ask "$(ls)"', "make test\nls"]
    granted += ["git log -p", *GIT_GRANTED]
    refused += ["git log --output=a", "make test && git log -p --output a", *GIT_REFUSED]
    grants = Grants(commands=(*WORKER.commands, "git log", "git diff"))
    pattern = json.loads(start("pi", grants).env["KATA_PI_GRANTS"])["commands"]
    script = (
        f"console.log(JSON.stringify({json.dumps(granted + refused)}.filter(one => RegExp(process.argv[1]).test(one))))"
    )
    assert json.loads(subprocess.check_output([NODE, "-e", script, pattern])) == granted


@pytest.mark.skipif(not NODE, reason="Needs node")
def test_pi_edits_the_tree_and_the_output_folder_but_no_file_of_gits_or_katas(start, tmp_path):
    words = start("pi").words
    module = tmp_path / "grants.mjs"
    shutil.copy(words[words.index("--extension") + 1], module)
    granted = ["a.py", ".github/ci.yml", ".kata/scratch/run/notes.md"]
    refused = [".git/config", ".kata/config.json", "inner/.git", "../a.py"]
    script = f"""
        const handlers = {{}};
        (await import(process.argv[1])).default({{ on: (name, handler) => (handlers[name] = handler) }});
        const may = (path) => !handlers.tool_call({{ toolName: "write", input: {{ path }} }}, {{ cwd: "/tree" }});
        console.log(JSON.stringify({json.dumps(granted + refused)}.filter(may)));
    """
    env = {"KATA_PI_GRANTS": json.dumps({"folders": ["/tree/.kata/scratch/run", "/tree"], "commands": ""})}
    assert json.loads(subprocess.check_output([NODE, "--input-type=module", "-e", script, module], env=env)) == granted
