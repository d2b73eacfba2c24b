import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from kata import KataError, KataWarning
from kata_agent.mcp_client import Servers
from support.mcp_bench import McpBench, until

SAMPLE = [sys.executable, str(Path(__file__).parents[1] / "support/mcp_sample.py")]
STUBBORN = "trap '' TERM; sleep 600 & echo $$ $! > pids; wait"


def local(*command, **more):
    return {"type": "local", "command": list(command), **more}


def survivors(root):
    pids = (root / "pids").read_text().split()
    assert pids
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True, text=True).stdout
    return [state for state in states.split() if not state.startswith("Z")]


@pytest.fixture
def bench(tmp_path):
    return McpBench(tmp_path)


@pytest.fixture(params=["stdio", "http", "sse"])
def sample(request, tmp_path):
    if request.param == "stdio":
        yield local(*SAMPLE, "stdio", environment={"mark": "given"})
        return
    with subprocess.Popen([*SAMPLE, request.param], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            yield {"type": "remote", "url": url, "headers": {"mark": "given"}}
        finally:
            process.kill()


def test_katas_own_server_is_called_only_with_approval(kata):
    [run] = kata.start()
    bench = McpBench(kata.root)
    bench.env.update(os.environ)
    gap = {"run": run, "stage": "build", "description": "No load test", "severity": "high"}

    async def scenario():
        async with bench.serving(kata=local(*kata.argv("mcp"))):
            before = kata.snapshot()
            bench.denied = lambda action: True
            assert (await bench.call("kata_gap_record", **gap)).metadata == {"refusedBy": "rule"}
            assert kata.snapshot() == before
            bench.denied = lambda action: False
            assert not (await bench.call("kata_gap_record", **gap)).is_error
            assert kata.snapshot() != before
            assert (await bench.call("kata_gap_record", run=run)).is_error

    asyncio.run(scenario())
    assert (bench.asked[0].permission, json.loads(bench.asked[0].preview)) == ("kata_gap_record", gap)
    [schema] = [one for one in bench.registry.schemas() if one.name == "kata_gap_record"]
    assert set(gap) <= set(schema.parameters["properties"])


def test_each_transport_carries_calls_cancellation_and_list_changes(bench, sample):
    odd = ["a.b", "a_b", "x" * 80 + "1", "x" * 80 + "2"]
    progress = []
    bench.on_progress = lambda text: (progress.append(text), bench.cancel.set())

    async def scenario():
        async with bench.serving(s=sample) as servers:
            assert servers.status() == {"s": "connected"}
            assert (await bench.call("s_add", a=2, b=3)).text == "5"
            reader = "s_variable" if sample["type"] == "local" else "s_header"
            assert (await bench.call(reader, name="mark")).text == "given"

            assert (await bench.call("s_stall")).text == "Interrupted."
            assert progress == ["1/2\n"]
            await until((bench.root / "stopped").exists)
            bench.cancel.clear()

            before = bench.names()
            await bench.call("s_grow", names=odd)
            await until(lambda: "s_grow" not in bench.names())
            added = [name for name in bench.names() if name not in before]
            assert all(re.fullmatch(r"s_[\w-]{1,62}", name) for name in added)
            assert [(await bench.call(name)).text for name in added] == odd
        assert (servers.status(), servers.tools()) == ({"s": "closed"}, [])

    asyncio.run(scenario())


def test_a_call_that_times_out_is_stopped_and_the_server_stays_usable(bench):
    async def scenario():
        async with bench.serving(s=local(*SAMPLE, "stdio")) as servers:
            # Set after connecting, since the same limit covers the server's start.
            servers._connections["s"].timeout = 0.5
            assert (await bench.call("s_stall")).text == "MCP server s gave no answer in 0.5 s."
            servers._connections["s"].timeout = 30
            await until((bench.root / "stopped").exists)
            assert (await bench.call("s_add", a=1, b=1)).text == "2"

    asyncio.run(scenario())


def test_failing_servers_are_warnings_and_stop_no_other(bench, capfd):
    settings = {
        "good": local(*SAMPLE, "stdio"),
        "broken": local("sh", "-c", "echo not json; echo no token >&2; exit 1"),
        "missing": local("./absent"),
        "off": local("touch", "started", enabled=False),
    }

    async def scenario():
        async with bench.serving(**settings) as servers:
            assert (await bench.call("good_add", a=1, b=2)).text == "3"
            assert (await bench.call("good_crash")).is_error
            await until(lambda: servers.status()["good"] != "connected")
            assert servers.tools() == []
            return servers.status()

    with pytest.warns(KataWarning) as warned:
        status = asyncio.run(scenario())
    for name, reason in [("good", "out of luck"), ("broken", "no token"), ("missing", "./absent")]:
        assert status[name].startswith("failed: ") and reason in status[name]
        assert f"MCP server {name} {status[name]}" in [str(one.message) for one in warned]
    assert status["off"] == "disabled" and not (bench.root / "started").exists()
    assert capfd.readouterr() == ("", "")


def test_a_hung_server_times_out_and_is_killed_with_its_children(bench):
    async def scenario():
        async with bench.serving(hung=local("sh", "-c", STUBBORN, timeout=0.5)) as servers:
            assert servers.status() == {"hung": "failed: no answer in 0.5 s"}
            await until(lambda: not survivors(bench.root))

    with pytest.warns(KataWarning, match="hung failed"):
        asyncio.run(scenario())


def test_a_slow_server_joins_later_and_closing_ends_one_that_never_does(bench, monkeypatch):
    monkeypatch.setattr("kata_agent.mcp_client.servers.SECONDS_TO_WAIT_AT_START", 0.05)
    slow = local("sh", "-c", 'until test -f go; do sleep 0.02; done; exec "$@"', "sh", *SAMPLE, "stdio")
    # It exits when its input closes, and leaves a child.
    mute = local("sh", "-c", "sleep 600 & echo $$ $! > pids; cat > /dev/null")

    async def scenario():
        async with bench.serving(settle=False, slow=slow, mute=mute) as servers:
            assert servers.status() == {"slow": "connecting", "mute": "connecting"}
            bench.file("go")
            await until(lambda: "slow_add" in bench.names())
            assert len(survivors(bench.root)) == 2
        await until(lambda: not survivors(bench.root))

    with pytest.warns(KataWarning, match="is still starting"):
        asyncio.run(scenario())


@pytest.mark.parametrize("sample", ["http", "sse"], indirect=True)
def test_a_loopback_server_is_reached_without_the_proxy(bench, sample, monkeypatch):
    async def scenario():
        async with bench.serving(s=sample) as servers:
            return servers.status()

    # Bound but not listening, so it refuses every connection.
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert asyncio.run(scenario()) == {"s": "connected"}


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("server", "mcp.s:"),
        ({"command": ["server"]}, "mcp.s.type:"),
        (local(), "mcp.s.command:"),
        (local("server", timeout=0), "mcp.s.timeout:"),
        (local("server", env={}), "mcp.s.env:"),
        ({"type": "remote", "url": "nowhere"}, "mcp.s.url:"),
    ],
)
def test_a_bad_setting_is_named(given, key, tmp_path):
    with pytest.raises(KataError, match=re.escape(key)):
        Servers({"s": given}, tmp_path, {})


def test_without_servers_the_sdk_is_not_imported():
    script = (
        "import asyncio, sys; from kata_agent.mcp_client import Servers; s = Servers({}, '.', {});"
        "asyncio.run(s.start()); asyncio.run(s.close()); print(s.tools(), 'mcp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"
