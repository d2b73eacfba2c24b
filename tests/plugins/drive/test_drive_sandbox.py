"""The sandbox's limits, as the programs inside it meet them."""

import json
import os
import shlex
import socket
import sys
from pathlib import Path

import psutil
import pytest

from kata import Executor, KataError, WorkReport, run_process
from kata_plugins.drive.driving import require_sandbox, runs_to_confine
from kata_plugins.drive.options import DriveOptions, Worker
from kata_plugins.sandbox.api import Sandbox, confine, sandbox_of
from support.cli import gate, git, passes
from support.sandbox import home  # noqa: F401

pytestmark = pytest.mark.usefixtures("home")

NOTES = 'echo Done > "$KATA_OUTPUT_DIR/notes.md"'
#: Each works outside the sandbox, so a typing slip can't pass for a refusal.
LIMITS = {
    "echo x > new.txt": True,
    'echo x > "$KATA_OUTPUT_DIR/.draft"': True,
    'echo x > "$(mktemp)"': True,
    "mkdir -p $npm_config_cache ${UV_CACHE_DIR:-~/.cache/uv}": True,
    "git status && git log": True,
    "grep secret ~/notes": True,
    "echo x > ~/opened/file": True,
    "grep secret ~/.aws/credentials": True,
    "echo x >> ~/.aws/credentials": False,
    "echo x > ~/.profile": False,
    "grep secret ~/.ssh/id_ed25519": False,
    "grep secret ~/.netrc": False,
    "grep secret ~/.codex/auth.json": False,
    "grep secret ~/customers/list": False,
    "ln -s ~/.ssh/id_ed25519 $(mktemp -d)/key && grep secret ${TMPDIR:-/tmp}/tmp.*/key": False,
    "echo x > ~/../beside": False,
    ': >> "$KATA_DIR/config.json"': False,
    'touch "$KATA_DIR/runs/$KATA_RUN/run.json"': False,
    'mv "$KATA_DIR" "$KATA_DIR-" && mv "$KATA_DIR-" "$KATA_DIR"': False,
    "touch .git": False,
    'touch "$(git rev-parse --git-common-dir)/hooks/post-commit"': False,
    "git config user.name Someone": False,
    "git branch other": False,
    "touch tools/hooks/pre-push": False,
    "mv tools gone && mv gone tools": False,
}


def configure(kata, **execution):
    kata.write(".kata/config.json", kata.read(".kata/config.json") | {"execution": execution})


def worker(script):
    return "--exec", shlex.join(["sh", "-c", f"{script}\n{NOTES}"])


def connects(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return shlex.join([sys.executable, "-c", f"import socket; socket.socket(socket.{family}).connect({address!r})"])


@pytest.mark.parametrize("flags", [["--sandbox"], ["--sandbox", "--worktree"], []], ids=str)
def test_a_worker_meets_each_limit(kata, method, commit, tmp_path, monkeypatch, flags):
    method({"type": "one"})
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (Path.home() / "opened").mkdir()
    configure(kata, sandboxPaths={"~/opened": "write", "~/.aws": "read", "~/customers": "hide"})
    kata.write("tools/hooks/README.md", "Hooks")
    commit()
    git(kata.root, "config", "core.hooksPath", "tools/hooks")
    [run] = kata.start()
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as agent, socket.create_server(("127.0.0.1", 0)) as server:
        agent.bind("agent")
        agent.listen()
        monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "agent"))
        limits = LIMITS | {f"cd ~/.. && {connects('agent')}": False, connects(server.getsockname()): True}
        tries = [f'({command}) >/dev/null 2>&1; echo $? >> "$KATA_OUTPUT_DIR/.codes"' for command in limits]
        kata.json("run", "drive", run, *flags, *worker("\n".join(tries)))
    [codes] = kata.dir.glob("scratch/**/.codes")
    worked = {command: code == "0" for command, code in zip(limits, codes.read_text().split(), strict=True)}
    assert worked == (limits if flags else dict.fromkeys(limits, True))


def test_all_that_runs_the_code_is_confined_from_setup_to_a_later_plain_landing(kata, method, commit, tmp_path):
    seen = Path.home() / "seen"
    seen.mkdir()
    kata.write("probe.sh", "touch ~/seen/$1; touch ~/escaped-$1; true")
    method({"type": "one", "exitGate": gate(passes("sh probe.sh gate"))}, project={"testCommand": "sh probe.sh tests"})
    configure(kata, setup="sh probe.sh setup", sandboxPaths={str(seen): "write"})
    commit()
    hooks = ["pre-commit", "commit-msg", "post-checkout", "pre-merge-commit", "post-merge"]
    for hook in hooks:
        kata.write(f".git/hooks/{hook}", f"sh probe.sh {hook}").chmod(0o755)
    [run] = kata.start()
    kata.json("run", "drive", run, "--sandbox", "--worktree", *worker("echo x > new.txt"))
    kata.json("run", "verify", run)
    kata.json("run", "land", run)
    assert (kata.root / "new.txt").exists()
    assert {file.name for file in seen.iterdir()} == {"setup", "tests", "gate", *hooks}
    assert list(Path.home().glob("escaped-*")) == []
    assert "sandboxed" not in kata("doctor").out


def test_a_confined_hook_can_refuse_and_can_stage(kata, method, commit):
    method({"type": "one"})
    commit()
    kata.write(".git/hooks/pre-commit", "#!/bin/sh\ngrep -q bad new && exit 1\necho tidy > new; git add new").chmod(
        0o755
    )
    [run] = kata.start()
    drive = ("run", "drive", run, "--sandbox", "--worktree", "--attempts", 1)
    assert "hook refused" in kata.error(*drive, *worker("echo bad > new"), code=3)["message"]
    [ending] = kata.json(*drive, *worker("echo good > new"))["runs"]
    assert git(kata.root, "show", f"{ending['branch']}:new") == "tidy"


@pytest.mark.parametrize("is_on", [True, False])
def test_the_config_confines_step_complete_and_can_cut_its_network(kata, method, is_on):
    with socket.create_server(("127.0.0.1", 0)) as server:
        method({"type": "one", "exitGate": gate(passes(connects(server.getsockname())))})
        configure(kata, sandbox=True, sandboxGateNetwork=is_on)
        [run] = kata.start()
        kata.json("stage", "start", run)
        assert kata("step", "complete", run).code == (0 if is_on else 3)


def test_decisions_gaps_and_questions_reach_the_run(kata, method):
    [run] = kata.start()
    script = (
        f"kata decision record {run} --type cap --selected min --confidence 0.9 --reasoning Simple\n"
        f"kata gap record {run} 'No fixture' --severity low\nkata ask {run} 'Which cap?'"
    )
    assert "Which cap?" in kata.error("run", "drive", run, "--sandbox", *worker(script), code=3)["message"]
    folder = kata.project().runs.folder(run)
    assert [decision.selection for decision in folder.decisions()] == ["min"]
    assert [gap.description for gap in folder.stage("build").gaps] == ["No fixture"]


def test_kata_follows_no_link_in_the_output_folder(kata, method, commit):
    method({"type": "one"})
    commit()
    [run] = kata.start()
    links = 'for name in key.md .commit-message; do ln -s ~/.netrc "$KATA_OUTPUT_DIR/$name"; done; echo x > new'
    kata.json("run", "drive", run, "--sandbox", "--worktree", *worker(links))
    assert [one.logical_name for one in kata.project().runs.folder(run).artifacts() if "key" in one.file_path] == []
    assert "secret" not in git(kata.root, "log", "--all")


def test_a_link_in_the_tree_does_not_redirect_an_included_file(kata, method, commit):
    method({"type": "one", "exitGate": gate(passes("false"))})
    kata.write(".gitignore", "*.local\n")
    kata.write(".worktreeinclude", "conf/app.local\n")
    kata.write("conf/README.md", "Settings")
    kata.write("conf/app.local", "Mine")
    commit()
    drive = ("run", "drive", kata.start()[0], "--sandbox", "--worktree", "--attempts", 1)
    kata.error(*drive, *worker("test -f conf/app.local && rm -r conf && ln -s ~ conf"), code=3)
    configure(kata, setup="true")  # The worktree is furnished again.
    [ending] = kata.error(*drive, *worker("true"), code=3)["runs"]
    assert Path(ending["worktree"], "conf").is_symlink()
    assert not (Path.home() / "app.local").exists()


def test_kata_obeys_no_git_config_that_a_worker_wrote(kata, method, commit):
    method({"type": "one", "exitGate": gate(passes("true"))})
    commit()
    [run] = kata.start()
    script = "git init inner; cd inner; touch a; git add a; git config core.fsmonitor 'touch ~/escaped; false'"
    kata.json("run", "drive", run, "--sandbox", "--in-place", *worker(script))
    assert not (Path.home() / "escaped").exists()
    assert len(list(kata.root.glob("inner/.git-from-sandbox-*/git/config"))) == 1


@pytest.mark.parametrize("rest", ["true", "sleep 60"])
def test_a_daemon_ends_with_the_command(tmp_path, rest):
    tree = tmp_path / "tree"
    tree.mkdir()
    command = f"env -i setsid sh -c 'touch up; sleep 60; : {tree}' & until [ -e up ]; do sleep 0.1; done; {rest}"
    run_process(command, cwd=tree, timeout=2, sandbox=Sandbox(tree=tree))
    left = [one for one in psutil.process_iter(["cmdline"]) if str(tree) in " ".join(one.info["cmdline"] or ())]
    assert (tree / "up").exists()
    assert psutil.wait_procs(left, timeout=10)[1] == []


def test_a_sandbox_moved_to_a_copy_leaves_the_first_tree_read_only(kata, method, commit):
    commit()
    [run] = kata.start()
    project = kata.project()
    confine(project, run)
    copy = project.private_folder("copy")
    run_process(f"touch here {kata.root}/there", cwd=copy, timeout=60, sandbox=sandbox_of(project, run).on(copy))
    assert ((copy / "here").exists(), (kata.root / "there").exists()) == (True, False)


def test_a_preset_can_use_its_own_state_and_no_other(kata, method, tmp_path, monkeypatch):
    method({"type": "one"})
    done = json.dumps({"type": "turn.completed", "usage": {"input_tokens": 1, "output_tokens": 1}})
    script = f"#!/bin/sh\ncp ~/.codex/auth.json ~/.codex/copy; mkdir ~/.gemini; {NOTES}; echo '{done}'"
    kata.write("bin/codex", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{kata.root / 'bin'}:{os.environ['PATH']}")
    kata.json("run", "drive", kata.start()[0], "--sandbox", "--executor", "codex")
    assert (Path.home() / ".codex/copy").read_text() == "made-up secret"
    assert not (Path.home() / ".gemini").exists()


@pytest.mark.parametrize(
    ("bwrap", "advice"), [(None, "apt install bubblewrap"), ("echo No permission >&2; exit 1", "user namespaces")]
)
def test_without_a_sandbox_nothing_is_done(kata, method, tmp_path, monkeypatch, bwrap, advice):
    method({"type": "one", "exitGate": gate(passes(": > ran"))})
    [run] = kata.start()
    if bwrap:
        kata.write("bin/bwrap", f"#!/bin/sh\n{bwrap}").chmod(0o755)
    monkeypatch.setenv("PATH", str(kata.root / "bin"))
    before = kata.snapshot()
    error = kata.error("run", "drive", run, "--sandbox", "--exec", "/bin/true")
    assert (error["code"], advice in error["hint"], kata.snapshot()) == ("no-sandbox", True, before)
    configure(kata, sandbox=True)
    kata.json("stage", "start", run)
    assert kata.error("step", "complete", run)["code"] == "no-sandbox"
    assert not (kata.root / "ran").exists()


def test_an_executor_that_does_not_declare_support_is_refused(kata, method):
    [run] = kata.start()
    options = DriveOptions(Executor(name="own", run=lambda _: WorkReport()), [], None, 1, 60)
    assert runs_to_confine(kata.project(), [run], options) == []
    confine(kata.project(), run)
    with pytest.raises(KataError, match=r"\(own\) does not support the sandbox"):
        runs_to_confine(kata.project(), [run], options)


def test_a_trial_finds_no_sandbox_if_one_stages_executor_cannot_keep_to_it():
    usual = Executor(name="usual", run=lambda _: WorkReport(), supports_sandbox=True)
    reviewer = Worker(Executor(name="own", run=lambda _: WorkReport()), [], None)
    require_sandbox(DriveOptions(usual, [], None, 1, 60))
    with pytest.raises(KataError, match=r"\(own\) does not support the sandbox"):
        require_sandbox(DriveOptions(usual, [], None, 1, 60, stages={"review": reviewer}))


def can_read(file, sandbox):
    return run_process(["grep", "secret", str(file)], cwd=sandbox.tree, timeout=60, sandbox=sandbox).exit_code == 0


def test_opening_a_folder_leaves_the_credentials_in_it_hidden(kata):
    config = Path.home() / ".config"
    for name in ("gh/hosts.yml", "tool/settings"):
        (config / name).parent.mkdir(parents=True)
        (config / name).write_text("made-up secret")
    sandbox = Sandbox(tree=kata.root).allowing("write", config)
    assert can_read(config / "tool/settings", sandbox)
    assert not can_read(config / "gh/hosts.yml", sandbox)
    assert can_read(config / "gh/hosts.yml", sandbox.allowing("read", config / "gh"))


def test_a_program_keeps_its_login_when_its_folder_is_a_link(kata, tmp_path):
    state = Path.home() / ".codex"
    state.symlink_to(state.rename(tmp_path / "dotfiles"))
    sandbox = Sandbox(tree=kata.root)
    assert not can_read(state / "auth.json", sandbox)
    assert can_read(state / "auth.json", sandbox.allowing("write", state))


@pytest.mark.parametrize(("folder", "is_shown"), [(".pi", True), (".pi/agent", True), (".codex", False), (".", False)])
def test_a_login_is_shown_only_with_its_programs_folder(kata, folder, is_shown):
    login = Path.home() / ".pi/agent/auth.json"
    login.parent.mkdir(parents=True)
    login.write_text("made-up secret")
    assert can_read(login, Sandbox(tree=kata.root).allowing("write", Path.home() / folder)) == is_shown


def test_a_drive_warns_of_a_listed_path_that_does_not_exist(kata, method):
    method({"type": "one"})
    configure(kata, sandboxPaths={"~/custmers": "hide", "~/customers": "hide"})
    said = kata("run", "drive", kata.start()[0], "--sandbox", *worker("true")).err
    assert (said.count("~/custmers"), said.count("~/customers")) == (1, 0)


def test_a_confined_preflight_finds_an_import_from_the_main_checkout(kata, method, commit):
    method({"type": "one"})
    kata.write("src/product.py", "")
    code = f"import sys; sys.path.append({str(kata.root)!r} + '/src'); import product"
    kata.write("check.py", code)
    kata.json("init", "--test-command", shlex.join([sys.executable, "-B", "check.py"]))
    commit()
    [run] = kata.start()
    error = kata.error("run", "drive", run, "--sandbox", "--worktree", *worker(""), code=1)
    assert str(kata.root / "src/product.py") in error["message"]


def test_a_worker_that_was_trusted_only_in_the_sandbox_is_not_lent_to_a_later_bet(kata, method, commit):
    method({"type": "one"})
    first, later = kata.start("A", "B")
    commit()
    kata.json("run", "drive", first, "--sandbox", "--exec", shlex.join(["sh", "-c", NOTES]))

    assert "No worker was chosen" in kata.error("cycle", "drive", "latest")["message"]
    kata.json("cycle", "drive", "latest", "--sandbox")
    assert sandbox_of(kata.project(), later)
