"""The `acp` executor, against a scripted agent in a real process."""

import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from kata import Assignment, Grants, Resume
from kata_plugins.executors.plugin import kata_executors
from kata_plugins.sandbox.api import Sandbox
from support.cli import exists, gate, git
from support.sandbox import home  # noqa: F401

AGENT = Path(__file__).parents[1] / "support/acp_agent.py"
TOKEN = "ghp_" + "a1" * 18


class Agent:
    """Makes attempts at a real step with the scripted agent."""

    def __init__(self, kata, folder):
        step = {"type": "write", "artifacts": [{"name": "notes"}], "exitGate": gate(exists("notes"))}
        kata.define("plain", step)
        self.kata, self.folder, self.log = kata, folder, folder / "1.log"
        self.manifest = None

    def start(self):
        [run] = self.kata.start("Greet the world")
        self.kata.json("stage", "start", run, "--flavor", "plain")
        return run

    def words(self, *turns, **script):
        (self.folder / "script.json").write_text(json.dumps({"turns": turns, **script}))
        return [sys.executable, str(AGENT), str(self.folder / "script.json")]

    def attempt(self, *actions, answers=None, before=None, **changes):
        project = self.kata.project()
        if self.manifest is None:
            run = self.start()
            self.manifest = project.steps.next(run)
        assignment = Assignment(
            project=project,
            manifest=self.manifest,
            prompt="The whole prompt",
            output_dir=Path(self.manifest.output_dir),
            log=self.log,
            timeout=100,
            arguments=self.words(actions, answers=answers or {}, before=before or {}),
            env=project.steps.environment(self.manifest),
            grants=Grants(commands=("make test", "kata ask")),
        )
        assignment.output_dir.mkdir(parents=True, exist_ok=True)
        [acp] = [executor for executor in kata_executors() if executor.name == "acp"]
        return acp.run(replace(assignment, **changes))

    @property
    def messages(self):
        return [json.loads(line) for line in (self.folder / "heard.jsonl").read_text().splitlines()]

    def heard(self, method):
        return [message["params"] for message in self.messages if message.get("method") == method]

    @property
    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.heard("session/prompt")]

    @property
    def choices(self):
        outcomes = [message["result"]["outcome"] for message in self.messages if "result" in message]
        return [outcome.get("optionId", outcome["outcome"]) for outcome in outcomes]


@pytest.fixture
def agent(kata, tmp_path):
    return Agent(kata, tmp_path)


def error(code, message, **more):
    return {"error": {"code": code, "message": message, **more}}


def greeting(**capabilities):
    return {"initialize": {"result": {"protocolVersion": 1, "agentCapabilities": capabilities}}}


def ending(**fields):
    return {"session/prompt": {"result": {"stopReason": "end_turn", **fields}}}


def usage(dollars, currency="USD", **more):
    return ["update", "usage_update", {"used": 1, "size": 9, "cost": {"amount": dollars, "currency": currency}, **more}]


def on(kind, *paths):
    return {"kind": kind, "locations": [{"path": str(path)} for path in paths]}


def executing(**arguments):
    return {"kind": "execute", "title": "make test", "rawInput": arguments}


def test_a_driven_agent_edits_records_and_continues_its_session_on_a_retry(agent, kata):
    git(kata.root, "init", "-q")
    git(kata.root, "add", "-A")
    git(kata.root, "commit", "-qm", "Start")
    run = agent.start()
    decide = "kata decision record RUN --type style --selected plain --confidence 0.9 --reasoning 'short; clear'"
    first = [["say", "Hi"], ["write", "hello.txt", "Hello"], ["run", decide], usage(0.25)]
    second = [["write", "$KATA_OUTPUT_DIR/notes.md", "Notes"], usage(0.75)]

    kata.json("run", "drive", run, "--executor", "acp", "--exec", shlex.join(agent.words(first, second)))

    project = kata.project()
    tree = Path(agent.heard("session/new")[0]["cwd"])
    assert project.runs.folder(run).run().status == "completed"
    assert tree != kata.root
    assert "hello.txt" in git(kata.root, "log", "--all", "--name-only")
    assert "short; clear" in (kata.dir / f"runs/{run}/decisions.jsonl").read_text()
    assert ["Greet the world" in prompt for prompt in agent.prompts] == [True, False]
    assert "notes" in agent.prompts[1]
    assert agent.heard("session/load")[0]["sessionId"] == "first"


def test_the_agents_command_is_asked_for_before_any_work(agent, kata):
    assert "--exec" in kata.error("run", "drive", agent.start(), "--executor", "acp")["hint"]
    assert not list(kata.dir.rglob("*.log"))


def test_requests_are_answered_by_the_grants_and_never_for_always(agent, kata, tmp_path):
    root = kata.root
    granted = [
        on("read", root / "a.py"),
        on("search", root),
        on("edit", root / "new/a.py", "b.py"),
        {"kind": "edit", "content": [{"type": "diff", "path": str(root / "a.py"), "newText": ""}]},
        {"kind": "delete", "rawInput": {"file_path": "a.py"}},
        executing(command="make test -j2"),
        executing(command=["/bin/bash", "-lc", "make test"], cwd=str(root)),
        executing(command=["kata", "ask", "a; b"]),
        {"kind": "execute", "title": "make test"},
        {"kind": "think"},
    ]
    refused = [
        on("read", tmp_path / "script.json"),
        on("edit", ".kata/config.json"),
        on("move", "a.py", tmp_path / "a.py"),
        on("edit", "a.py") | {"rawInput": {"destination": "../a.py"}},
        {"kind": "edit", "title": "a.py"},
        executing(command="make clean"),
        executing(command="make test", workdir=str(tmp_path)),
        executing(script="make clean"),
        executing(command=["./sh", "-c", "make test"]),
        on("other", "a.py"),
        {"kind": "fetch", "title": "A page"},
        {"kind": "switch_mode"},
    ]

    report = agent.attempt(*(["ask", call] for call in [*granted, *refused]))

    assert agent.choices == ["allow_once"] * len(granted) + ["reject_once"] * len(refused)
    assert report.problem is None
    assert "No permission for edit .kata/config.json" in report.denials
    assert "No permission for execute make clean" in report.denials


def test_a_request_is_cancelled_if_it_is_unreadable_or_offers_only_always(agent):
    report = agent.attempt(
        ["ask", on("edit", "a.py"), ["allow_always", "reject_always"]],
        ["ask", {"kind": "edit", "locations": "a.py"}],
        ["ask", on("edit", "a\0.py")],
    )

    assert agent.choices == ["cancelled"] * 3
    assert report.denials == ["No permission for edit a.py", "No permission for a request that kata can't read"]


def test_a_request_is_judged_together_with_what_was_announced_of_its_call(agent):
    agent.attempt(
        ["update", "tool_call", {"toolCallId": "1", **on("edit", "a.py")}],
        ["ask", {"toolCallId": "1", "kind": "other"}],
        ["update", "tool_call", {"toolCallId": "2", **on("edit", ".git/config")}],
        ["ask", {"toolCallId": "2", **on("edit", "a.py")}],
    )

    assert agent.choices == ["allow_once", "reject_once"]


def test_a_reviewer_writes_its_output_and_nothing_else(agent, kata):
    agent.attempt(["write", "a.py", "x"], ["write", "$KATA_OUTPUT_DIR/notes.md", "x"], grants=Grants(edits=False))

    assert not (kata.root / "a.py").exists()
    assert Path(agent.manifest.output_dir, "notes.md").exists()


def test_progress_is_logged_as_it_comes_and_a_secret_in_pieces_is_masked(agent):
    output = [{"type": "content", "content": {"type": "text", "text": f"3 passed {TOKEN}"}}]

    report = agent.attempt(
        ["say", f"Using {TOKEN[:9]}"],
        ["warn", "A warning"],
        ["wait_for", str(agent.log), "A warning"],
        ["say", f"{TOKEN[9:]} now"],
        ["update", "tool_call", {"toolCallId": "1", **executing(command="make test")}],
        ["wait_for", str(agent.log), "[started] execute make test"],
        ["update", "tool_call_update", {"toolCallId": "1", "status": "completed", "content": output}],
        ["say", "All "],
        ["say", "done."],
    )

    assert (report.problem, report.summary) == (None, "All done.")
    assert agent.log.read_text().splitlines()[1:] == [
        "A warning",
        "Using [redacted] now",
        "[started] execute make test",
        "[completed] execute make test",
        "3 passed [redacted]",
        "All done.",
    ]


def test_garbage_among_the_messages_does_no_harm(agent, capfd):
    report = agent.attempt(
        ["print", 'Welcome!\n\xff\xfe\n[1]\n{"cut": \n{"jsonrpc": "2.0", "id": [], "result": 1}\n'],
        ["print", "[", 100_000],
        ["print", "x", 40_000_000],
        ["print", '\n{"jsonrpc": "2.0", "method": "session/update", "params": 3}\n'],
        ["update", "tool_call", {"no": "id"}],
        ["update", "something_new", {}],
        usage(-1),
        ["request", "fs/read_text_file"],
        ["say", "Done."],
    )

    assert (report.problem, report.summary, report.cost) == (None, "Done.", None)
    assert b"Welcome!" in agent.log.read_bytes()
    assert agent.messages[-1]["error"]["code"] == -32601
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("first", ["true", "sleep 1000 &"], ids=["alone", "while a child holds its output"])
def test_a_crash_fails_the_attempt_and_keeps_what_it_spent(agent, first):
    report = agent.attempt(["shell", first], usage(0.5), ["warn", "Out of memory"], ["exit", 7])

    assert "exited 7" in report.problem and "Out of memory" in report.problem
    assert (report.fatal, report.cost) == (False, 0.5)


def test_a_hung_agent_is_killed_with_its_children_at_the_time_limit(agent, kata):
    report = agent.attempt(["shell", "setsid sleep 1000 & echo $! $PPID > pids"], ["hang"], timeout=5)

    assert "time limit of 5 s" in report.problem and not report.fatal
    pids = set(map(int, (kata.root / "pids").read_text().split()))
    left = [process for process in psutil.process_iter() if process.pid in pids]
    _, alive = psutil.wait_procs(left, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_stopped_agent_is_told_to_cancel_and_is_granted_nothing_more(agent, kata):
    report = agent.attempt(
        ["write", "started", ""],
        ["hear"],
        ["write", "late", ""],
        usage(0.5),
        cancelled=(kata.root / "started").exists,
    )

    assert agent.heard("session/cancel") == [{"sessionId": "first"}]
    assert agent.choices == ["allow_once", "cancelled"]
    assert report.problem.endswith("was stopped.") and report.cost == 0.5


def test_an_agent_that_repeats_one_call_is_stopped(agent):
    calls = [["update", "tool_call", {"toolCallId": str(n), "status": "failed", **on("read", "a")}] for n in range(30)]

    assert "the same tool call" in agent.attempt(*calls, ["hear"]).problem


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-agent", "was not found"),
        ("echo Usage: agent", "did not answer as an ACP agent"),
        ("cat", "did not answer as an ACP agent"),
        ("yes", "did not answer as an ACP agent"),
        ("sleep 1000", "did not answer as an ACP agent"),
        ("sh -c 'echo unknown option --acp >&2; exit 2'", "refuses its flags"),
    ],
)
def test_a_program_that_is_no_agent_is_a_fault_of_the_environment(agent, command, said):
    report = agent.attempt(arguments=shlex.split(command), timeout=1)

    assert report.fatal and said in report.problem and report.conversation is None


@pytest.mark.parametrize(
    ("answers", "fatal", "wait", "said"),
    [
        ({"initialize": {"result": {"protocolVersion": 9}}}, True, None, "version 9"),
        ({"session/new": error(-32000, "Authentication required")}, True, None, "login"),
        ({"session/new": error(-32603, "Bad config")}, True, None, "Bad config"),
        ({"session/new": {"result": {}}}, True, None, "can't read"),
        ({"session/prompt": error(429, "Try again in 20 minutes")}, False, 1200, "rate limit"),
        ({"session/prompt": error(-32003, "Quota")}, False, 0, "rate limit"),
        ({"session/prompt": error(-32603, "Internal", data={"details": "Invalid API key"})}, True, None, "login"),
        ({"session/prompt": error(-32603, "The tool broke")}, False, None, "The tool broke"),
        (ending(stopReason="max_tokens"), False, None, "max_tokens"),
        ({"session/prompt": {"result": 3}}, False, None, "can't read"),
    ],
)
def test_the_environments_faults_are_told_from_the_works(agent, answers, fatal, wait, said):
    report = agent.attempt(answers=answers)

    assert (report.fatal, report.retry_after) == (fatal, wait)
    assert said in report.problem


def test_the_model_is_chosen_in_the_way_that_the_agent_offers(agent):
    def offering(**fields):
        return {"session/new": {"result": {"sessionId": "first", **fields}}}

    setting = offering(configOptions=[{"id": "mode", "category": "mode"}, {"id": "brain", "category": "model"}])
    agent.attempt(answers=setting, model="big")
    agent.attempt(answers=offering(models={"currentModelId": "big"}), model="small")
    refused = agent.attempt(answers=setting | {"session/set_config_option": error(-32602, "Unknown")}, model="odd")
    no_choice = agent.attempt(model="big")

    assert agent.heard("session/set_config_option")[0] == {"sessionId": "first", "configId": "brain", "value": "big"}
    assert agent.heard("session/set_model") == [{"sessionId": "first", "modelId": "small"}]
    assert refused.fatal and "refused the model 'odd'" in refused.problem
    assert no_choice.fatal and "no choice of model" in no_choice.problem
    assert len(agent.prompts) == 2


@pytest.mark.parametrize(
    "tokens",
    [
        {"totalTokens": 130, "inputTokens": 100, "outputTokens": 30, "cachedReadTokens": 60, "thoughtTokens": 10},
        {"totalTokens": 130, "inputTokens": 40, "outputTokens": 20, "cachedReadTokens": 60, "thoughtTokens": 10},
    ],
    ids=["as parts", "side by side"],
)
def test_tokens_include_thoughts_and_leave_out_cache_reads(agent, tokens):
    report = agent.attempt(usage(3, "credits"), answers=ending(usage=tokens))

    assert (report.input_tokens, report.output_tokens, report.cost) == (40, 30, None)


def test_geminis_thoughts_are_added_to_its_output(agent):
    gemini = {"initialize": {"result": {"protocolVersion": 1, "agentInfo": {"name": "gemini-cli"}}}}
    tokens = {"totalTokens": 120, "inputTokens": 100, "outputTokens": 20, "thoughtTokens": 10}

    assert agent.attempt(answers=gemini | ending(usage=tokens)).output_tokens == 30


@pytest.mark.parametrize(("total", "counted"), [(0.75, 0.25), (0.125, 0.125)], ids=["grown", "begun again"])
def test_a_retry_costs_what_the_sessions_total_has_grown_by(agent, total, counted):
    first = agent.attempt(["say", "Done."], usage(0.5))

    second = agent.attempt(usage(total), resume=Resume(conversation=first.conversation, message="What is new"))

    assert (second.cost, second.input_tokens) == (counted, None)


@pytest.mark.parametrize(
    ("capabilities", "method"),
    [({"loadSession": True}, "session/load"), ({"sessionCapabilities": {"resume": {}}}, "session/resume")],
)
def test_a_retry_is_sent_only_what_is_new_and_counts_only_its_own_spending(agent, capabilities, method):
    def spent(n):
        return usage(n / 4, cumulativeUsage={"totalTokens": 11 * n, "inputTokens": 10 * n, "outputTokens": n})

    first = agent.attempt(["say", "Done."], spent(1))

    second = agent.attempt(
        spent(3),
        answers=greeting(**capabilities),
        before={method: [["say", "Replayed"]]},
        resume=Resume(conversation=first.conversation, message="What is new"),
    )

    assert agent.prompts == ["The whole prompt", "What is new"]
    assert agent.heard(method)[0]["sessionId"] == "first"
    assert (second.input_tokens, second.output_tokens, second.cost, second.summary) == (20, 2, 0.5, "")


@pytest.mark.parametrize(
    "script",
    [
        {"answers": {"session/load": error(-32603, "No such session")}},
        {"before": {"session/load": [["exit", 1]]}},
        {"answers": greeting()},
    ],
    ids=["refused", "crashed", "not offered"],
)
def test_a_lost_conversation_starts_again_with_the_whole_prompt(agent, script):
    first = agent.attempt(["say", "Done."], usage(0.25))

    second = agent.attempt(usage(0.75), **script, resume=Resume(conversation=first.conversation, message="What is new"))

    assert agent.prompts == ["The whole prompt"] * 2
    assert (second.problem, second.cost) == (None, 0.75)


def test_a_conversation_that_the_model_refuses_starts_again_but_one_at_a_limit_does_not(agent):
    resume = Resume(conversation=agent.attempt(["say", "Done."]).conversation, message="What is new")

    agent.attempt(answers={"session/prompt": error(429, "Slow down")}, resume=resume)
    agent.attempt(answers={"session/prompt": error(400, "Too long")}, resume=resume)

    assert agent.prompts[1:] == ["What is new", "What is new", "The whole prompt"]


def test_a_conversation_is_not_continued_if_it_is_full_or_may_lack_the_prompt(agent):
    limited = {"session/prompt": error(429, "Slow down")}

    assert agent.attempt(["say", "Working"], answers=limited).conversation
    assert agent.attempt(answers=limited).conversation is None
    assert agent.attempt(["say", "Working"], answers=ending(stopReason="max_tokens")).conversation is None


def test_an_agent_that_takes_more_folders_is_given_the_output_folder(agent):
    agent.attempt(answers=greeting(sessionCapabilities={"additionalDirectories": {}}))

    assert agent.heard("session/new")[0]["additionalDirectories"] == [agent.manifest.output_dir]


def test_the_sandbox_holds_an_agent_that_does_not_ask(agent, kata, home):  # noqa: F811
    heard = agent.folder / "heard.jsonl"
    heard.touch()
    sandbox = Sandbox(tree=kata.root).allowing("write", heard)

    report = agent.attempt(["shell", "echo x > ~/notes; cat ~/.netrc > copy; touch inside"], sandbox=sandbox)

    assert report.problem is None and (kata.root / "inside").exists()
    assert ((home / "notes").read_text(), (kata.root / "copy").read_text()) == ("made-up secret", "")
