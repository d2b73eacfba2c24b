import asyncio
import os
import select
import sys

import pytest

from support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def all_ended(bench):
    """Whether every process that opened the named pipe `alive` has ended."""
    os.mkfifo(bench.root / "alive")
    pipe = os.open(bench.root / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: bool(select.select([pipe], [], [], 20)[0]) and os.read(pipe, 1) == b""
    os.close(pipe)


WITH_CHILD = "exec 3>alive; trap '' TERM; sleep 600 & echo started"


def test_both_streams_and_the_exit_code_are_reported(bench):
    result = bench.run("bash", command="cat; pwd; echo bad >/dev/stderr; exit 3")
    assert result.text == f"{bench.root}\nbad\n[Exit code 3]"
    assert (result.is_error, result.metadata) == (True, {"exitCode": 3})


def test_only_the_workplaces_environment_is_passed(bench, monkeypatch):
    monkeypatch.setenv("OUTER", "leaked")
    bench.env["INNER"] = "given"
    assert bench.run("bash", command="echo $OUTER/$INNER").text == "/given\n[Exit code 0]"


def test_a_refused_command_does_not_run(bench):
    bench.denied = lambda action: action.command == "touch f"
    assert bench.run("bash", command="touch f").text == "Denied."
    assert not (bench.root / "f").exists()


def test_output_reaches_the_event_loop_while_the_command_runs(bench):
    bench.on_progress = lambda text: asyncio.get_running_loop().call_soon(bench.file, text.strip())
    result = bench.run("bash", command="echo go; until [ -e go ]; do sleep 0.01; done", timeout=20_000)
    assert result.text == "go\n[Exit code 0]"


def test_a_timeout_kills_the_children_too(bench, all_ended):
    result = bench.run("bash", command=f"{WITH_CHILD}; wait", timeout=1000)
    assert result.text == "started\n[Timed out after 1000 ms]"
    assert all_ended()


def test_a_background_child_neither_holds_up_the_result_nor_survives(bench, all_ended):
    assert bench.run("bash", command=WITH_CHILD).text == "started\n[Exit code 0]"
    assert all_ended()


def test_cancellation_kills_even_a_child_that_left_the_group(bench, all_ended):
    bench.on_progress = lambda text: bench.cancel.set()
    child = "import os, time; os.setsid(); os.write(1, b'started'); time.sleep(600)"
    result = bench.run("bash", command=f'"{sys.executable}" -c "{child}" 3>alive & wait')
    assert result.text == "started\n[Cancelled]"
    assert all_ended()


def test_cancelling_the_task_kills_the_command(bench, all_ended):
    async def interrupted():
        bench.on_progress = lambda text: task.cancel()
        task = asyncio.create_task(bench.call("bash", command=f"{WITH_CHILD}; wait"))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupted())
    assert all_ended()


@pytest.mark.parametrize("count", [3000, 400_000])
def test_long_output_keeps_its_end_and_all_of_it_is_in_a_file(bench, count):
    notice, *lines = bench.run("bash", command=f"seq {count}").text.splitlines()
    assert lines == [*map(str, range(count - 1999, count + 1)), "[Exit code 0]"]
    assert bench.take_spill(notice).split() == [str(n + 1) for n in range(count)]


def test_the_file_of_a_flood_is_capped(bench):
    notice = bench.run("bash", command="echo first; yes | head -c 30000000; echo last").text.splitlines()[0]
    kept = bench.take_spill(notice)
    assert (kept[:6], kept[-5:], kept.count("[kata left out")) == ("first\n", "last\n", 1)
    assert len(kept) <= 8 * 1024 * 1024


def test_a_token_in_the_output_is_masked(bench):
    assert bench.run("bash", command="echo ghp_" + "a1" * 18).text == "[redacted]\n[Exit code 0]"
