"""Secrets are hidden in what kata stores. The tokens are put together here, so that no scanner takes them for real."""

import json
import os
import sys

import pytest

from kata import OutputLog, WorkReport, mask_secrets, run_process
from kata_plugins.processes.api import known_secrets
from support.cli import gate, passes
from support.trial import Trial, work

SECRET = "tr0ub4dor-and-3-horses"
KEY_BODY = "\n".join(["Ab1/" * 16] * 3 + ["Zz=="])
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
TOKENS = [
    "ghp_" + "a1" * 18,
    "github_pat_" + "a1_" * 20,
    "AKIA" + "A1" * 8,
    "sk-" + "a1" * 24,
    "sk-ant-api03-" + "a1-" * 30,
    "sk-proj-" + "a1_" * 50,
    "xoxb-" + "12-" * 10 + "a",
    ".".join(["eyJ" + "a1" * 9] * 3),
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("before", ["", "key=", "\\n", "\x1b[31m"])
def test_a_well_known_token_is_masked(token, before):
    assert mask_secrets(f"{before}{token} ok") == f"{before}[redacted] ok"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgres://app:p@ss@db/main", "postgres://app:[redacted]@db/main"),
        ("Authorization: Bearer " + "a1" * 12, "Authorization: Bearer [redacted]"),
        (f"{BEGIN}\n{KEY_BODY}\n{END}\nok", f"{BEGIN}[redacted]{END}\nok"),
        (f"{BEGIN}\n{'Ab1/' * 16}\n1 test failed", f"{BEGIN}[redacted]\n1 test failed"),
    ],
)
def test_what_surrounds_a_secret_is_kept(text, masked):
    assert mask_secrets(text) == masked


def test_ordinary_output_is_left_alone():
    text = f"task-{'a1' * 16} http://localhost:8000/a@b git@host:a/b commit {'0f' * 20}"
    assert mask_secrets(text) == text


@pytest.mark.parametrize("name", ["DEPLOY_API_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "my_key", "DB_PASS"])
@pytest.mark.parametrize("value", [SECRET, "/k3Jd9/aaXw81", 'a "quoted" café'])
def test_a_secret_variables_value_is_masked_also_in_json(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert mask_secrets(f"{value} {json.dumps(value)}") == '[redacted] "[redacted]"'


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GIT_AUTHOR_NAME", "Some Author"),
        ("MAX_TOKENS", "100000000"),
        ("API_TOKEN", "true"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("TOKEN_URL", "https://example.invalid/token"),
        ("GOOGLE_APPLICATION_CREDENTIALS", sys.executable),
        ("KEYBOARD_LAYOUT", "us-international"),
    ],
)
def test_settings_paths_and_trivial_values_are_not_masked(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert mask_secrets(value) == value


@pytest.mark.parametrize("padding", [0, 40_000])
def test_a_secret_that_arrives_byte_by_byte_is_masked(tmp_path, padding):
    log = OutputLog(tmp_path / "log", {"A_TOKEN": SECRET})
    log.write(b"." * padding)
    for byte in f"é {SECRET} {TOKENS[0]}\n{BEGIN}\n{KEY_BODY}\n{END}\n{SECRET}".encode():
        log.write(bytes([byte]))
    log.close()
    expected = f"é [redacted] [redacted]\n{BEGIN}[redacted]{END}\n[redacted]"
    assert (tmp_path / "log").read_bytes() == b"." * padding + expected.encode()


def test_a_line_too_long_to_hold_back_leaks_nothing(tmp_path):
    log = OutputLog(tmp_path / "log", {"A_TOKEN": SECRET})
    log.write(f"{SECRET} a://b:hunter2@c ".encode() * 50_000)
    log.close()
    assert set((tmp_path / "log").read_text().split()) == {"[redacted]", "a://b:[redacted]@c"}


def test_a_secret_at_the_start_of_the_tail_leaves_no_end_behind(tmp_path):
    command = [sys.executable, "-c", f"print({SECRET!r} + 'x' * 3988, end='')"]
    result = run_process(command, cwd=tmp_path, timeout=30, env={"A_TOKEN": SECRET})
    assert result.output_tail == "[redacted]" + "x" * 3988


def test_a_secret_that_a_gate_prints_is_in_no_stored_file(kata, monkeypatch):
    monkeypatch.setenv("DEPLOY_API_TOKEN", SECRET)
    run = Trial(kata, work(exit=gate(passes("echo using $DEPLOY_API_TOKEN; exit 1"))))
    assert run.refused("step complete")["unmet"][0]["facts"]["outputTail"] == "using [redacted]"
    assert SECRET not in str(kata.snapshot())


def test_any_executors_report_is_masked():
    report = WorkReport(problem=f"Refused {TOKENS[0]}", summary=TOKENS[1])
    assert (report.problem, report.summary) == ("Refused [redacted]", "[redacted]")


def test_a_known_secret_is_told_from_an_example():
    assert all(known_secrets(f'{{"token": "{token}"}}') for token in TOKENS)
    assert known_secrets(json.dumps({"private_key": f"{BEGIN}\n{KEY_BODY}\n{END}\n"}))
    for example in ("password", "${DB_PASSWORD}", "[redacted]"):
        assert not known_secrets(f"postgres://app:{example}@db/main")


@pytest.mark.parametrize(
    "file", [".env", ".env.local", ".env.production", "prod.env", ".envrc", "backend/.env", "apps/web/.env.local"]
)
def test_the_values_of_a_projects_env_files_are_masked(bare, file):
    bare.write(file, f"DB_PASSWORD={SECRET}\n")
    assert mask_secrets(f"as {SECRET}.", [bare.root]) == "as [redacted]."


@pytest.mark.parametrize("file", [".env.example", ".env.local.sample", "example.env", ".env/pyvenv.cfg", "env.py"])
def test_an_example_file_holds_no_secrets(bare, file):
    bare.write(file, f"DB_PASSWORD={SECRET}\n")
    assert mask_secrets(SECRET, [bare.root]) == SECRET


@pytest.mark.parametrize(
    "content",
    [
        f"export API_TOKEN = '{SECRET}' # rotated\r\n".encode(),
        f"API_TOKEN={SECRET}\r\n".encode("utf-8-sig"),
        f"API_TOKEN={SECRET}\r\n".encode("utf-16"),
        f"# café\nAPI_TOKEN={SECRET}".encode("latin-1"),
        f'GREETING="never closed\nAPI_TOKEN="{SECRET}"\n'.encode(),
        f"API_TOKEN={SECRET}\nAPI_TOKEN=another-one\n".encode(),
        f"# API_TOKEN={SECRET}\n".encode(),
        f'API_KEY="first line\n{SECRET}"\n'.encode(),
        f"DATABASE_URL=postgres://app:{SECRET}@db/main\n".encode(),
    ],
)
def test_an_env_file_is_read_however_it_was_written(bare, content, capsys):
    bare.write(".env", content)
    assert mask_secrets(SECRET, [bare.root]) == "[redacted]"
    assert capsys.readouterr().err == ""


def test_an_env_file_that_is_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / ".env")
    assert mask_secrets(SECRET, [tmp_path]) == SECRET


def test_the_ordinary_values_of_an_env_file_stay_in_a_text(bare):
    commit = "0f" * 20
    settings = "NODE_ENV=development\nPASSWORD=password\nDB_USER=humanize\nDB_PASSWORD=humanize\nHOST=db.internal\n"
    bare.write(".env", f"{settings}RELEASE={commit}\nAPI_KEY=abc123\n")
    text = f"In development, the password of humanize on db.internal is lost since {commit} and 9abc1234."
    assert mask_secrets(text, [bare.root]) == text


def test_a_short_password_and_a_key_under_any_name_are_masked(bare):
    bare.write(".env", f"DB_PASS=hunter2\nSENTRY_DSN=https://{'a1' * 16}@sentry.invalid/1\n")
    assert mask_secrets(f"hunter2 {'a1' * 16}", [bare.root]) == "[redacted] [redacted]"


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ({"pin": 48213377}, {"pin": "[redacted]"}),
        ([BEGIN, "Ab1/" * 16, END], [BEGIN, "[redacted]", END]),
        ({"key": f"{BEGIN}\n{KEY_BODY}\n{END}\n"}, {"key": f"{BEGIN}[redacted]{END}\n"}),
    ],
)
def test_masked_json_is_still_json(monkeypatch, value, masked):
    monkeypatch.setenv("CARD_SECRET", "48213377")
    assert json.loads(mask_secrets(json.dumps(value))) == masked
