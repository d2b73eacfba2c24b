import os
import signal
import subprocess
from contextlib import suppress

import pytest

from kata_plugins.commands import progress


def read_until(stream, wanted):
    seen = b""
    while wanted.encode() not in seen:
        chunk = os.read(stream, 4096)
        assert chunk, seen
        seen += chunk
    return seen.decode()


@pytest.mark.parametrize("on_terminal", [True, False])
def test_board_follows_other_processes_survives_damage_and_ends_on_ctrl_c(kata, on_terminal):
    [run] = kata.start("A [bold]bet")
    reader, writer = os.openpty() if on_terminal else os.pipe()
    argv = kata.argv("status", "--watch", "--interval", "0.05")
    env = os.environ | {"TERM": "xterm", "COLUMNS": "400", "LINES": "40"}
    with subprocess.Popen(argv, cwd=kata.root, stdout=writer, env=env) as board:
        os.close(writer)
        try:
            first = read_until(reader, "A [bold]bet")
            assert ("\x1b[?1049h" in first) == on_terminal
            kata.json("gate", "set", run, "--gate-id", "sign-off")
            read_until(reader, f"kata approve sign-off --run {run[:8]}")
            kata.write(".kata/config.json", "{")
            read_until(reader, "error: Cannot read")
        finally:
            board.send_signal(signal.SIGINT)
            # The board can't end while its last frame waits in a full terminal.
            with suppress(OSError):
                while os.read(reader, 65536):
                    pass
    os.close(reader)
    assert board.returncode == 0


def test_watch_cannot_be_json(kata):
    assert "--watch" in kata.error("status", "--watch", code=2)["message"]


def test_only_a_long_cooldown_shows_progress_and_on_stderr(kata, monkeypatch):
    kata.start("One", "Two")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 3600)
    assert kata("cooldown", "latest").err == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    result = kata("cooldown", "latest", "--json")
    assert (result.err, len(result.data["runSummaries"])) == ("Runs read: 1 of 2\nRuns read: 2 of 2\n", 2)
