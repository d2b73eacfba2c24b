import os
import select
import sys

import pytest

from kata import run_process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The commands need a POSIX shell.")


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
