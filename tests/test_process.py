import os
import re
import select
import signal
import sys

import pytest

from kata import run_process
from kata_plugins.processes.capture import LOG_BYTES


def test_a_command_gets_its_input_and_environment_and_both_streams_are_kept(tmp_path):
    result = run_process("cat; echo $WORD >&2; exit 4", cwd=tmp_path, timeout=30, env={"WORD": "two"}, stdin="one\n")
    assert (result.exit_code, result.output_tail) == (4, "one\ntwo")


def test_only_the_tail_is_returned_and_the_log_keeps_everything(tmp_path):
    log = tmp_path / "log"
    result = run_process([sys.executable, "-c", "print('x' * 9000, end='end')"], cwd=tmp_path, timeout=30, log=log)
    assert result.output_tail == "x" * 3997 + "end"
    assert log.stat().st_size == 9003


@pytest.mark.parametrize(("ending", "exit_code"), [("touch started; wait", None), ("exit 0", 0)])
def test_no_child_outlives_the_command(tmp_path, ending, exit_code):
    # A pipe reads as ended only when every process that holds it is dead.
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        command = f"exec 3>pipe; echo held >&3; sleep 60 & {ending}"
        result = run_process(command, cwd=tmp_path, timeout=30, cancelled=(tmp_path / "started").exists)
        assert (result.exit_code, pipe.read(5)) == (exit_code, b"held\n")
        select.select([pipe], [], [], 10)
        assert pipe.read(1) == b""


@pytest.mark.parametrize("file", ["log", "stdout"])
def test_long_output_keeps_its_start_and_its_end_and_counts_the_rest(tmp_path, file):
    whole = "".join(f"{number}\n" for number in range(1, 3_000_001))
    run_process("seq 1 3000000", cwd=tmp_path, timeout=60, **{file: tmp_path / "kept"})
    start, left_out, end = re.split(r"\n\[kata left out ([\d,]+) bytes here\]\n", (tmp_path / "kept").read_text())
    assert (tmp_path / "kept").stat().st_size <= LOG_BYTES
    assert min(len(start), len(end)) >= LOG_BYTES // 4
    assert whole.startswith(start)
    assert whole[len(start) + int(left_out.replace(",", "")) :] == end


@pytest.mark.parametrize("flood", ["yes", "cat /dev/zero", "yes eyJ | tr -d '\\n'"])
def test_a_flood_is_stopped_at_the_time_limit_and_never_passes_the_cap(tmp_path, flood):
    log, sizes = tmp_path / "log", []
    result = run_process(flood, cwd=tmp_path, timeout=1, log=log, cancelled=lambda: sizes.append(log.stat().st_size))
    assert result.exit_code is None
    assert 0 < max(log.stat().st_size, *sizes) <= LOG_BYTES


def test_the_log_can_be_read_while_the_program_runs(tmp_path):
    command = "echo ready; until grep -q ready log; do sleep 0.05; done"
    assert run_process(command, cwd=tmp_path, timeout=30, log=tmp_path / "log").exit_code == 0


def test_a_daemon_that_holds_the_output_open_is_not_waited_for(tmp_path):
    program = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    result = run_process([sys.executable, "-c", program], cwd=tmp_path, timeout=30)
    os.kill(int(result.output_tail), signal.SIGKILL)
    assert result.exit_code == 0
