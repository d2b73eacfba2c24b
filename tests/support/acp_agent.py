"""An ACP agent that follows the JSON script named by its argument, and lists what it hears in `heard.jsonl` beside it.

The script's `answers` replace the usual answer to a method. Its `before` gives the actions to take before answering
one, and its `turns` those for each prompt. It does not use the protocol's package, so that it can break the rules.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = json.loads(Path(sys.argv[1]).read_text())
HEARD = Path(sys.argv[1]).with_name("heard.jsonl")
KINDS = ("allow_always", "allow_once", "reject_always", "reject_once")
ANSWERS = {
    "initialize": {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}},
    "session/new": {"result": {"sessionId": "first"}},
    "session/prompt": {"result": {"stopReason": "end_turn"}},
} | SCRIPT.get("answers", {})


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def hear():
    line = sys.stdin.readline() or sys.exit()
    with HEARD.open("a") as heard:
        heard.write(line)
    return json.loads(line)


def update(kind, fields):
    send(method="session/update", params={"sessionId": "first", "update": {"sessionUpdate": kind, **fields}})


def ask(call, kinds=KINDS):
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
    params = {"sessionId": "first", "toolCall": {"toolCallId": os.urandom(4).hex(), **call}, "options": options}
    send(id="asked", method="session/request_permission", params=params)
    return hear()["result"]["outcome"].get("optionId") == "allow_once"


def write(path, text):
    path = os.path.expandvars(path)
    if ask({"kind": "edit", "locations": [{"path": path}]}):
        Path(path).write_text(text)


def run(command):
    command = command.replace("RUN", os.environ["KATA_RUN"])
    if ask({"kind": "execute", "rawInput": {"command": command}}):
        shell(command)


def shell(command):
    subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def request(method):
    send(id="asked", method=method, params={})
    hear()


def wait_for(path, text):
    while text not in Path(path).read_text():
        time.sleep(0.02)


ACTIONS = {
    "say": lambda text: update("agent_message_chunk", {"content": {"type": "text", "text": text}}),
    "print": lambda text, times=1: sys.stdout.buffer.write(text.encode("latin-1") * times) and sys.stdout.flush(),
    "warn": lambda text: print(text, file=sys.stderr, flush=True),
    "hang": lambda: time.sleep(1000),
    "exit": os._exit,
} | {action.__name__: action for action in (update, ask, write, run, shell, request, hear, wait_for)}

while True:
    message = hear()
    method = message["method"]
    actions = SCRIPT.get("before", {}).get(method, [])
    if method == "session/prompt":
        actions = SCRIPT["turns"][min(HEARD.read_text().count('"session/prompt"'), len(SCRIPT["turns"])) - 1]
    for name, *arguments in actions:
        ACTIONS[name](*arguments)
    if "id" in message:
        send(id=message["id"], **ANSWERS.get(method, {"result": {}}))
