"""Run any agent that speaks the Agent Client Protocol (ACP), within the attempt's limits, and judge its turn."""

import asyncio
import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from acp import RequestError
from acp.connection import Connection

from kata_plugins.executors import opencode
from kata_plugins.executors.acp_client import Client
from kata_plugins.executors.acp_process import started
from kata_plugins.executors.acp_session import Turn, Unsupported
from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.faults import Fault, failure, fault_at_start, fault_in_error, fault_in_output
from kata_plugins.processes.api import OutputLog

#: A program that has not answered by now is waiting for a person. A launcher such as `npx` may download first.
_GREETING_SECONDS = 120
#: How long an agent has to answer a cancellation, and then to save its session and exit.
_GRACE_SECONDS = 3
#: The protocol's codes for a missing login, a spent quota and an overload, as HTTP statuses.
_STATUSES = {-32000: 401, -32003: 429, -32004: 503}


def run(assignment: Assignment) -> WorkReport:
    # OpenCode edits and runs commands without asking, unless its own rules say otherwise.
    if assignment.arguments[:1] == ["opencode"]:
        return opencode.with_grants(assignment, _converse)
    return _converse(assignment)


def _converse(assignment: Assignment) -> WorkReport:
    # Gemini can't be given another folder through the protocol. This is how an editor gives it one.
    folders = os.pathsep.join(map(str, (assignment.output_dir, *assignment.grants.reads)))
    assignment = replace(assignment, env={"GEMINI_CLI_IDE_WORKSPACE_PATH": folders} | assignment.env)
    with closing(OutputLog(assignment.log, assignment.env, assignment.project.work_dir)) as log:
        return asyncio.run(_Attempt(assignment, log).run())


class _Attempt:
    def __init__(self, assignment: Assignment, log: OutputLog) -> None:
        self._assignment, self._log = assignment, log
        self._name = assignment.arguments[0]
        self._started = time.monotonic()

    async def run(self) -> WorkReport:
        turn, error, exit_code = await self._take_turn()
        verdict = self._judge(turn, error, exit_code)
        transcript = turn.client.transcript
        if self._assignment.resume and turn.is_greeted and not turn.client.is_cancelled and transcript.is_lost(verdict):
            turn.client.note(f"[starting a new session] {error or turn.stop_reason}")
            self._assignment = replace(self._assignment, resume=None)
            return await self.run()
        transcript.add_running_total(turn.client.total)
        transcript.input_tokens = transcript.input_tokens or turn.tokens.inputs or None
        transcript.output_tokens = transcript.output_tokens or turn.tokens.outputs or None
        if turn.stop_reason in ("max_tokens", "refusal"):
            transcript.conversation = None  # Going on with it would end the same way.
        return transcript.report(verdict)

    async def _take_turn(self) -> tuple[Turn, BaseException | None, int | None]:
        """Return the turn, the error that ended it unless kata did, and the agent's exit code if it exited."""
        client = Client(self._assignment, self._log)
        async with started(self._assignment, self._log) as agent:
            async with Connection(client.handle, agent) as connection:
                turn = Turn(self._assignment, client, connection)
                taking = asyncio.create_task(turn.take())
                await _wait_until(lambda: taking.done() or agent.exit_code is not None or self._must_stop(turn))
                if not taking.done() and agent.exit_code is None:
                    await turn.cancel()
                await asyncio.wait([taking], timeout=_GRACE_SECONDS if client.transcript.conversation else 0.1)
            await asyncio.wait([taking])
            await _wait_until(lambda: agent.exit_code is not None, _GRACE_SECONDS)
            client.finish_line()
            error = taking.exception()
            return turn, None if client.is_cancelled else error, agent.exit_code

    def _must_stop(self, turn: Turn) -> bool:
        limit = self._assignment.timeout if turn.is_greeted else min(self._assignment.timeout, _GREETING_SECONDS)
        is_late = time.monotonic() - self._started > limit
        return is_late or self._assignment.cancelled() or turn.client.transcript.is_repeating

    def _judge(self, turn: Turn, error: BaseException | None, exit_code: int | None) -> WorkReport:
        name = self._name
        if turn.client.is_cancelled and self._assignment.cancelled():
            return WorkReport(problem=f"{name} was stopped.")
        if not turn.is_greeted:
            problem = (
                f"{name} did not answer as an ACP agent. --exec must start it in that mode, as 'gemini --acp' does."
            )
            return failure(f"{problem}\n{self._log.tail}", fault_at_start(self._log.tail), fatal=True)
        if turn.client.is_cancelled and turn.client.transcript.is_repeating:
            return WorkReport(problem=f"{name} was stopped: it kept making the same tool call, with the same result.")
        if turn.client.is_cancelled:
            return WorkReport(problem=f"{name} was stopped at its time limit of {self._assignment.timeout:g} s.")
        match error:
            case None if turn.stop_reason == "end_turn":
                return WorkReport()
            case None:
                return WorkReport(problem=f"{name} stopped before it had finished, for the reason {turn.stop_reason}.")
            case Unsupported():
                return WorkReport(problem=f"{name} {error}", fatal=True)
            case RequestError():
                return self._judge_error(error, is_prompted=turn.client.is_prompted)
            case ConnectionError():
                ending = "closed its output" if exit_code is None else f"exited {exit_code}"
                problem = f"{name} {ending} before it had finished.\n{self._log.tail}"
                if not turn.client.is_prompted:  # The work is never at fault before the agent has been given it.
                    return failure(problem, fault_at_start(self._log.tail), fatal=True)
                return failure(problem, fault_in_output(self._log.tail, exit_code or 0))
        problem = f"{name} gave an answer that kata can't read: {error!r}"
        return WorkReport(problem=problem, fatal=not turn.client.is_prompted)

    def _judge_error(self, error: RequestError, *, is_prompted: bool) -> WorkReport:
        said = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
        # Gemini gives the HTTP status of its model's failure as the code.
        status = error.code if error.code in range(400, 600) else _STATUSES.get(error.code)
        problem = f"{self._name} reported a failure: {said}"
        fault = fault_in_error(said, status)
        if fault is None and isinstance(error.data, dict) and error.data.get("errorName") == "APIError":
            # OpenCode leaves out the status, and so says only that the fault lies with the model's server.
            fault = Fault("The model's server refused the request. Check the API key and the account.")
        return failure(problem, fault, fatal=not is_prompted)


async def _wait_until(is_over: Callable[[], bool], seconds: float = float("inf")) -> None:
    deadline = time.monotonic() + seconds
    while not is_over() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
