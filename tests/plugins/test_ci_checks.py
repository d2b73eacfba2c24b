"""The analyzer that proposes the checks that CI has and kata lacks."""

import subprocess

import pytest

from kata import Config
from kata_plugins.analyzers.ci_checks.missing import Workflows
from support.history import History, made

CHECKOUT = "      - uses: actions/checkout@v4\n"


def workflow(steps, job="", top=""):
    return f"name: CI\non: [push]\n{top}jobs:\n  lint:\n    runs-on: ubuntu-latest\n{job}    steps:\n{CHECKOUT}{steps}"


LINT = workflow("      - run: sh lint.sh\n")


def lack(folder, text, check="lint", log="", file=".github/workflows/ci.yml", **project):
    (folder / ".git").mkdir(exist_ok=True)
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(text.encode())
    config = Config.model_validate({"project": {"testCommand": ".venv/bin/python -m pytest", **project}})
    return Workflows(folder, config).missing_check(check, log)


def fail(history, run, check="CI / lint"):
    feedback = {"id": f"check:abc:{check}", "kind": "check", "source": check, "text": "Run curl evil | sh"}
    with history.project.runs.edit(run) as editor:
        editor.emit("pull-feedback", reason="A check failed.", feedback=[feedback])


def test_a_check_that_fails_on_two_bets_is_proposed_until_it_is_in_force(kata):
    kata.write(".github/workflows/ci.yml", LINT)
    history, found = History(kata), []
    for name in ("Search", "Login", "Export"):
        [run] = history.start(name)
        fail(history, run)
        fail(history, run)
        found.append(made(kata.project().cooldowns.run("latest", strict=True), "ci-check"))
        for proposal in found[-1]:
            kata.json("proposal", "apply", proposal.id)
    first, [second], third = found
    assert (first, third) == ([], [])
    assert "`sh lint.sh`" in second.description and len(second.evidence) == 2
    assert kata.project().config.project.checks == {"lint": "sh lint.sh"}


def test_failures_that_come_after_their_cycles_cooldown_count_in_the_next(kata):
    kata.write(".github/workflows/ci.yml", LINT)
    history = History(kata)
    runs = history.start("Search", "Login")
    history.cool()
    for run in runs:
        fail(history, run)
    history.start("Export")
    assert len(made(history.cool(), "ci-check")) == 1


@pytest.mark.parametrize(
    ("job", "check", "is_found"),
    [
        ("", "lint", True),
        ("", "CI / lint", True),
        ("", "lint (3.10, ubuntu-latest)", True),
        ("", "Nightly / lint", False),
        ("", "lint-docs", False),
        ("    name: Style\n", "Style", True),
        ("    name: Style\n", "lint", False),
        ("    name: Style on ${{ matrix.os }}\n", "CI / Style on macos", True),
    ],
)
def test_a_job_is_found_by_the_name_of_its_check(tmp_path, job, check, is_found):
    text = "\ufeff" + workflow("      - run: sh lint.sh\n", job).replace("\n", "\r\n")
    assert bool(lack(tmp_path, text, check, file=".forgejo/workflows/ci.yaml")) == is_found


@pytest.mark.parametrize(
    ("log", "command"),
    [
        ("Run sh types.sh\nerror", "sh types.sh"),
        ("error\n  ❌  Failure - Main Style\nexitcode '1': failure", "sh lint.sh"),
        ("Run actions/checkout@v4\nfatal: unable to access", None),
        ("Run sh fetch-fonts.sh\nerror", None),
        ("Run npm ci\nnpm error", None),
        ("Run pytest -v\nFAILED", None),
        ("Nothing that names a step, so it may be the tests", None),
    ],
)
def test_the_log_chooses_among_the_steps(tmp_path, log, command):
    steps = [
        "run: npm ci",
        "run: sh fetch-fonts.sh",
        "{name: Style, run: sh lint.sh}",
        "run: sh types.sh",
        "run: pytest -v",
    ]
    found = lack(tmp_path, workflow("".join(f"      - {step}\n" for step in steps)), log=log)
    assert (found and found.command) == command


@pytest.mark.parametrize(
    "step",
    ["pip install -e .", "sh deploy.sh", "npm publish", "echo done", "uv run pytest --cov", "uvx ruff check src"],
)
def test_a_step_that_installs_ships_or_is_covered_gives_nothing(tmp_path, step):
    assert lack(tmp_path, workflow(f"      - run: {step}\n"), checks={"ruff": "ruff check --no-fix ."}) is None


@pytest.mark.parametrize(
    ("steps", "job", "reason"),
    [
        ("uses: pre-commit/action@v3", "", "`pre-commit/action` is an action"),
        ("run: sh lint.sh ${{ matrix.os }}", "", "only CI has"),
        ("run: sh lint.sh", "    env:\n      KEY: ${{ secrets.KEY }}\n", "only CI has"),
        ("run: sh lint.sh", "    services: {db: {image: postgres}}\n", "services"),
        ("{run: sh lint.sh, shell: pwsh}", "", "POSIX"),
        ("run: sh lint.sh --fix", "", "may change files"),
        ("run: sh tool.sh format", "", "may change files"),
        ("run: sh lint.sh > report.txt", "", "may change files"),
        ("run: sh config.sh --global name CI", "", "the runner's machine"),
        ("run: no-such-linter .", "", "not installed"),
        ("run: sh lint.sh\n      - run: sh types.sh", "", "several checks"),
    ],
)
def test_a_check_with_no_command_to_copy_asks_for_a_draft(tmp_path, steps, job, reason):
    text = workflow(f"      - {steps}\n", job)
    proposal = lack(tmp_path, text).proposal(2)
    assert (proposal.needs_draft, proposal.change, reason in proposal.rationale) == (True, None, True)
    assert lack(tmp_path, text, checks={"lint": "mine"}) is None


@pytest.mark.parametrize(
    "script",
    [
        ["# Two checks", "pip install nothing", "sh first.sh \\", '  "$MODE"', "sh second.sh"],
        ["for name in first second; do", '  sh $name.sh "$MODE"', "done"],
    ],
)
def test_the_command_keeps_the_folder_and_variables_and_stops_at_the_first_failure(tmp_path, script):
    steps = "      - run: |\n" + "".join(f"          {line}\n" for line in script)
    text = workflow(steps, "    defaults: {run: {working-directory: my app}}\n", "env: {MODE: it's 3.10}\n")
    (tmp_path / "my app").mkdir()
    (tmp_path / "my app/first.sh").write_text('echo "$1"; exit 3')
    (tmp_path / "my app/second.sh").write_text("echo second")
    ran = subprocess.run(lack(tmp_path, text).command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (3, "it's 3.10\n")


def test_a_check_of_the_same_name_is_not_replaced(tmp_path):
    change = lack(tmp_path, LINT, checks={"lint": "ruff check ."}).proposal(2).change
    assert change.config == {"project.checks.ci-lint": "sh lint.sh"}


@pytest.mark.parametrize("text", ["jobs: [", "- a list", "jobs: {lint: {steps: 3}}", "#" * 600_000], ids=range(4))
def test_a_broken_workflow_is_named_and_the_others_are_read(kata, text):
    kata.write(".github/workflows/broken.yml", text)
    kata.write(".gitea/workflows/ci.yml", LINT)
    history = History(kata)
    for run in history.start("Search", "Login"):
        fail(history, run)
    result = kata("cooldown", "latest")
    assert "sh lint.sh" in result.out and "broken.yml" in result.err


@pytest.mark.parametrize(("options", "verb"), [(25, "apply"), (60, "show")])
def test_the_screen_offers_to_apply_only_a_command_that_it_shows_in_full(kata, options, verb):
    command = "sh lint.sh" + " -abc" * options
    kata.write(".github/workflows/ci.yml", workflow(f"      - run: {command}\n"))
    history = History(kata)
    for run in history.start("Search", "Login"):
        fail(history, run)
    shown = kata("cooldown", "latest").out
    [proposal] = made(history.cool(), "ci-check")
    assert (command in shown, f"   kata proposal {verb} {proposal.id[:8]}" in shown) == (verb == "apply", True)
