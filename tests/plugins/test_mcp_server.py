import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support.cli import HUMAN, exists, gate, passes
from support.shop import CAP, Shop

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connected(kata):
    program, *args = kata.argv("mcp")
    with anyio.fail_after(90):
        async with Client(StdioServerParameters(command=program, args=args, cwd=kata.root, env={**os.environ})) as c:
            yield c


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


def started(kata, *conditions):
    kata.define("plain", {"type": "work", "exitGate": gate(*conditions)})
    [run] = kata.start()
    kata.json("stage", "start", run, "--flavor", "plain")
    return run


async def written(path):
    while not (path.exists() and path.read_text().endswith("\n")):
        await anyio.sleep(0.01)
    return path.read_text()


async def test_fourteen_tools_are_defined_in_under_ten_thousand_characters(bare):
    async with connected(bare) as client:
        tools = (await client.list_tools()).tools
    assert len(tools) == 14
    assert len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])) < 10_000


async def test_following_next_finishes_a_run_and_previews_the_cooldown(kata):
    [run] = kata.start(stages="research,build")
    async with connected(kata) as client:
        while (reply := await call(client, "step_next", run=run)).get("scope") != "run":
            for output in reply.get("outputs", []):
                kata.write(output["path"], "Verdict: ready\n" if output["name"] == "review-findings" else "Done.\n")
            for suggested in reply["next"]:
                assert (await call(client, suggested["tool"], **suggested["arguments"])).get("status") != "blocked"
        await call(client, "gap_record", run=run, stage="build", description="No load test", severity="high")
        before = kata.snapshot()
        [last] = reply["next"]
        assert "No load test" in json.dumps(await call(client, last["tool"], **last["arguments"]))
    assert kata.snapshot() == before
    assert kata.project().runs.get(run).status == "completed"


async def test_begin_and_done_take_a_bet_through_a_rework_to_its_end(kata):
    kata.json("init", "--test-command", "true")
    verdicts = iter(["Verdict: needs work", "Verdict: ready"])
    riders = {"decisions": [{"type": "cause", "selection": "Rounding", "confidence": 0.9}]}
    async with connected(kata) as client:
        reply = await call(client, "begin", text="Totals are wrong", kata="bug-fix")
        while reply["status"] != "complete":
            if reply["status"] == "blocked":
                reply = await call(client, "next")
            for output in reply.get("outputs", []):
                kata.write(output["path"], next(verdicts) if reply["step"] == "inspect-change" else "Done.")
            [offer] = reply["next"]
            reply = await call(client, offer["tool"], **offer["arguments"], **riders)
            riders = {}
    assert (kata.project().runs.get(reply["runId"]).round, len(kata.json("decision", "list"))) == (2, 1)


async def test_done_takes_a_reason_in_place_of_a_test(bare, tmp_path):
    shop = Shop(bare, tmp_path / "team").open()
    [notes] = shop.do("next")["outputs"]
    shop.kata.write(notes["path"], "Notes.\n")
    subprocess.run(CAP, shell=True, cwd=shop.root, check=True)
    async with connected(shop.kata) as client:
        reply = await call(client, "done", run=shop.run, no_test="Checked at the till")
    assert (reply["proof"]["proof"], reply["proof"]["noTest"]) == ("unproven", "Checked at the till")


async def test_a_refused_gate_says_what_to_fix_and_text_can_fix_it(kata):
    run = started(kata, exists("notes"), passes("echo not yet; test -f fixed"))
    async with connected(kata) as client:
        refusal = await call(client, "step_complete", run=run)
        assert (refusal["status"], refusal["code"]) == ("blocked", "gate-unmet")
        assert refusal["unmet"][0]["type"] == "artifact-exists"
        artifact = await call(client, "artifact_record", run=run, name="notes", text="Café\n")
        kata.write("fixed", "")
        assert (await call(client, "step_complete", run=run))["status"] == "completed"
        await call(client, "stage_complete", run=run, text="All built.")
    folder = kata.project().runs.folder(run)
    assert folder.file(artifact["filePath"]).read_bytes() == "Café\n".encode()
    assert folder.synthesis("build").read_text() == "All built."


async def test_a_human_gate_holds_until_another_process_approves(kata):
    run = started(kata, HUMAN)
    async with connected(kata) as client:
        refusal = await call(client, "step_complete", run=run)
        waiting = await call(client, "step_next", run=run)
        assert (refusal["code"], waiting["next"], waiting["forHuman"]) == ("gate-pending", [], refusal["forHuman"])
        forced = await call(client, "step_complete", run=run, force=True, fails=True)
        assert "force: Extra inputs" in forced["error"]["message"]
        assert (await call(client, "approve", fails=True))["error"]["code"] == "not-found"
        assert kata.follow(waiting["forHuman"][0]).code == 0
        assert (await call(client, "step_complete", run=run))["status"] == "completed"
        unsure = await call(client, "decision_record", run=run, type="retry", selection="no", confidence=0)
        assert unsure["lowConfidenceGateCreated"] is True
        assert len((await call(client, "status"))["waitingForHuman"]) == 1


async def test_warnings_and_bad_input_reach_the_result(kata):
    run = started(kata)
    with (kata.dir / f"runs/{run}/events.jsonl").open("a") as log:
        log.write("=======\n")
    async with connected(kata) as client:
        for _ in range(2):
            [warning] = (await call(client, "step_next", run=run))["warnings"]
            assert "were skipped" in warning
        for given, fault in [({}, "exactly one"), ({"file": "a", "text": "b"}, "exactly one"), ({"text": "b"}, "name")]:
            assert fault in (await call(client, "artifact_record", run=run, fails=True, **given))["error"]["message"]


async def test_other_calls_are_answered_while_a_gate_command_runs(kata):
    run = started(kata, passes("echo > begun; until test -f go; do sleep 0.02; done"))
    async with connected(kata) as client, anyio.create_task_group() as group:
        group.start_soon(lambda: call(client, "step_complete", run=run))
        await written(kata.root / "begun")
        assert (await call(client, "step_next", run=run))["status"] == "ready"
        await call(client, "gap_record", run=run, description="Slow tests", severity="low")
        kata.write("go", "")
    assert kata.json("step", "next", run)["scope"] == "stage"


@pytest.mark.parametrize("ending", ["hang-up", "SIGTERM"])
async def test_a_gate_command_neither_outlives_the_server_nor_writes_to_its_stream(kata, ending):
    os.mkfifo(kata.root / "alive")
    alive = os.open(kata.root / "alive", os.O_RDONLY | os.O_NONBLOCK)
    run = started(kata, passes("exec 3> alive; echo noise; sleep 0.1; echo > begun; sleep 300"))
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "step_complete", "arguments": {"run": run}}},
    ]
    with subprocess.Popen(kata.argv("mcp"), cwd=kata.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            server.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in messages).encode())
            server.stdin.flush()
            with anyio.fail_after(60):
                await written(kata.root / "begun")
                server.stdin.close() if ending == "hang-up" else server.send_signal(signal.SIGTERM)
                await anyio.wait_readable(alive)
            # A pipe reads as empty only once its last writer is gone.
            assert os.read(alive, 1) == b""
            server.wait(60)
            assert {json.loads(line)["jsonrpc"] for line in server.stdout} == {"2.0"}
        finally:
            server.kill()
            os.close(alive)


async def test_the_annotations_let_a_client_call_every_tool_without_asking(bare):
    async with connected(bare) as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert {(one.destructive_hint, one.open_world_hint) for one in hints.values()} == {(False, False)}
    assert [name for name, one in hints.items() if one.read_only_hint] == ["status", "step_next", "cooldown_preview"]


async def test_cancelling_a_call_kills_its_gate_command_and_stores_no_verdict(kata):
    os.mkfifo(kata.root / "alive")
    alive = os.open(kata.root / "alive", os.O_RDONLY | os.O_NONBLOCK)
    run = started(kata, passes("test -f begun && exit; exec 3> alive; sleep 300 & echo > begun; wait"))
    with subprocess.Popen(kata.argv("mcp"), cwd=kata.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, params, **fields):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **fields}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()

        async def result_of(request):
            while True:
                message = json.loads(await anyio.to_thread.run_sync(server.stdout.readline, abandon_on_cancel=True))
                if message.get("id") == request:
                    return message["result"]

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        complete = {"name": "step_complete", "arguments": {"run": run}}
        try:
            with anyio.fail_after(90):
                send("initialize", hello, id=1)
                await result_of(1)
                send("notifications/initialized", {})
                send("tools/call", complete, id=2)
                await written(kata.root / "begun")
                send("notifications/cancelled", {"requestId": 2})
                await anyio.wait_readable(alive)
                assert os.read(alive, 1) == b""
                send("tools/call", complete, id=3)
                assert (await result_of(3))["structuredContent"]["status"] == "completed"
        finally:
            server.kill()
            os.close(alive)
    checks = [event for event in kata.project().runs.folder(run).events() if event.type == "gate-checked"]
    assert [check.passed for check in checks] == [True]


def test_without_the_extra_the_command_says_how_to_install_it(kata, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert '"/path/to/kata[mcp]"' in kata.error("mcp")["hint"]
