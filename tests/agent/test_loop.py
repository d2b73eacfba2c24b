import asyncio
import json

import pytest
from pydantic import BaseModel

from kata import replace_file
from kata_agent.assembly.agent import Agent
from kata_agent.assembly.connection import connect
from kata_agent.assembly.equipment import Equipment, Extras
from kata_agent.assembly.home import Home
from kata_agent.config import load_config
from kata_agent.config.files import user_folder
from kata_agent.loop.asking import Retries
from kata_agent.loop.events import FollowUp, Interrupt, Steer
from kata_agent.permissions import parse_rule
from kata_agent.sessions import Sessions
from kata_agent.toolkit.tool import Output, Tool
from support.scripted import at_output_limit, call, calls, cut_off, http_error, overflow, say, stall


class Nothing(BaseModel):
    pass


class Rig:
    """An agent with one more tool, `act`, whose body the test supplies."""

    def __init__(self, root, act=None, on_event=None, model="anthropic/one", **settings):
        async def run(_, context):
            self.acted += 1
            return Output(await act(self.agent, context) if act else "done")

        def listen(event):
            self.events.append(event)
            if on_event:
                on_event(self.agent, event)

        self.events, self.acted = [], 0
        home = Home.around(root)
        replace_file(user_folder() / "agent.json", json.dumps({"retry": {"firstWait": 0.001}, **settings}).encode())
        config = load_config(home.root, home.kata_dir)
        extras = Extras(tools=[Tool("act", "Act.", Nothing, run)], imposed=[parse_rule("act", "allow")])
        session = Sessions(home.sessions_dir).create(root)
        self.agent = Agent(Equipment(home, config, extras), session, connect(config, model), listen)

    def prompt(self, text="Go"):
        # An event belongs to one event loop, and each prompt here has its own.
        self.agent.control.cancel = asyncio.Event()
        return asyncio.run(self.agent.prompt(text))

    def results(self):
        return [message.text for message in self.agent.session.context() if message.role == "tool"]


def test_events_frame_each_turn_message_and_tool(served, tmp_path):
    async def act(_, context):
        context.progress("half way")
        return "done"

    served.script(call("act"), say("Finished"))
    rig = Rig(tmp_path, act)
    assert rig.prompt().text == "Finished"
    assert " ".join(event.type for event in rig.events if event.type != "message-delta") == (
        "agent-start status turn-start message-start message-end usage tool-start tool-update tool-end turn-end "
        "turn-start message-start message-end usage turn-end status agent-end"
    )


def test_waits_double_to_a_ceiling_that_retry_after_may_pass():
    assert [Retries().wait(retry, None) for retry in range(7)] == [1, 2, 4, 8, 16, 30, 30]
    assert (Retries().wait(0, 90), Retries().wait(3, 2)) == (90, 8)


@pytest.mark.parametrize("model", ["anthropic/one", "openai/one"])
def test_half_a_call_never_runs_and_the_retry_does(served, tmp_path, model):
    served.script(cut_off(call("act")), stall(call("act")), http_error(529), call("act"), say("Finished"))
    rig = Rig(tmp_path, model=model, providers={model.split("/")[0]: {"silenceLimit": 1}})
    assert (rig.prompt().ending, rig.acted) == ("finished", 1)
    assert [message.role for message in rig.agent.session.context()] == ["user", "assistant", "tool", "assistant"]


@pytest.mark.parametrize(("status", "requests"), [(500, 6), (401, 1)])
def test_only_retryable_failures_get_five_retries(served, tmp_path, status, requests):
    served.script(*[http_error(status)] * 7)
    assert (Rig(tmp_path).prompt().ending, len(served.requests)) == ("failed", requests)


def test_steering_skips_the_remaining_calls_and_a_follow_up_waits_for_the_end(served, tmp_path):
    async def act(agent, _):
        agent.control.send(FollowUp(text="Afterwards"))
        agent.control.send(Steer(text="Change course"))
        return "done"

    served.script(calls(("act", {}), ("act", {})), say("Changed"), say("And that too"))
    rig = Rig(tmp_path, act)
    assert (rig.prompt().text, rig.acted) == ("And that too", 1)
    assert rig.results() == ["done", "Skipped: the user has sent new input."]
    assert [("Change course" in str(sent), "Afterwards" in str(sent)) for sent in served.requests[1:]] == [
        (True, False),
        (True, True),
    ]


def test_interrupted_calls_each_get_one_result_and_the_session_goes_on(served, tmp_path):
    async def act(agent, _):
        agent.control.send(Interrupt())
        await asyncio.Event().wait()

    served.script(calls(("act", {}), ("act", {})), say("Back"))
    rig = Rig(tmp_path, act)
    assert rig.prompt().ending == "cancelled"
    assert rig.results() == ["The call was interrupted.", "Skipped: the user interrupted."]
    assert rig.prompt("Again").text == "Back"


def test_interrupt_reaches_a_wait_between_retries(served, tmp_path):
    def interrupt(agent, event):
        if event.type == "status" and event.status == "retrying":
            agent.control.send(Interrupt())

    served.script(http_error(429, retry_after=3600))
    assert Rig(tmp_path, on_event=interrupt).prompt().ending == "cancelled"


def test_third_identical_call_needs_approval_and_the_turns_are_limited(served, tmp_path):
    served.script(*[call("act") for _ in range(5)])
    rig = Rig(tmp_path, maxTurns=4)
    assert (rig.prompt().ending, rig.acted, len(served.requests)) == ("turn-limit", 2, 4)


def test_overflow_is_answered_by_compaction(served, tmp_path):
    served.script(
        *[say(f"Part {n}. " + "words " * 1500) for n in range(4)], overflow(), say("The gist"), say("Finished")
    )
    rig = Rig(tmp_path)
    for _ in range(4):
        rig.prompt()
    assert rig.prompt().text == "Finished"
    refused, _, retried = map(str, served.requests[-3:])
    assert "The gist" in retried
    assert len(retried) < len(refused)


def test_overflow_that_cannot_shrink_ends_the_loop(served, tmp_path):
    served.script(*[overflow() for _ in range(9)])
    end = Rig(tmp_path).prompt()
    assert (end.ending, len(served.requests)) == ("failed", 1)
    assert "can't be made shorter" in end.problem


@pytest.mark.parametrize("model", ["anthropic/one", "openai/one"])
@pytest.mark.parametrize("reply", [say(""), say(" \n"), say("", thinking="Hmm")])
def test_an_empty_reply_fails_and_the_session_goes_on(served, tmp_path, model, reply):
    served.script(reply, say("Back"))
    rig = Rig(tmp_path, model=model)
    end = rig.prompt()
    assert (end.ending, end.problem) == ("failed", "The model's reply was empty.")
    assert rig.prompt("Again").text == "Back"


@pytest.mark.parametrize(
    ("between", "ending", "requests"), [(0, "output-limit", 3), (1, "output-limit", 5), (2, "finished", 13)]
)
def test_cut_replies_stop_the_loop_unless_they_are_far_apart(served, tmp_path, between, ending, requests):
    served.script(*[at_output_limit(call("act")), *[call("ls")] * between] * 4, say("Finished"))
    assert (Rig(tmp_path).prompt().ending, len(served.requests)) == (ending, requests)
