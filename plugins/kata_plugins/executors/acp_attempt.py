"""Keep an ACP agent's turn within the attempt's limits, and judge how it ended."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from acp import RequestError
from acp.connection import Connection

from kata_plugins.executors.acp_client import Client
from kata_plugins.executors.acp_process import started
from kata_plugins.executors.acp_session import Turn, Unsupported
from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.command import CannotStart
from kata_plugins.executors.faults import Fault, fault_at_start, fault_in_error, fault_in_output
from kata_plugins.processes.api import OutputLog

#: A program that has not answered by now is waiting for a person. A launcher such as `npx` may download first.
_GREETING_SECONDS = 120
#: How long an agent has to answer a cancellation, and then to save its session and exit.
_GRACE_SECONDS = 3
#: The protocol's codes for a missing login, a spent quota and an overload, as HTTP statuses.
_STATUSES = {-32000: 401, -32003: 429, -32004: 503}


def attempt(assignment: Assignment, words: Sequence[str]) -> WorkReport:
    # Gemini can't be given another folder through the protocol. This is how an editor gives it one.
    folders = os.pathsep.join(map(str, (assignment.output_dir, *assignment.grants.reads)))
    assignment = replace(assignment, env={"GEMINI_CLI_IDE_WORKSPACE_PATH": folders} | assignment.env)
    with closing(OutputLog(assignment.log, assignment.env, assignment.project.work_dir)) as log:
        try:
            return asyncio.run(_Attempt(assignment, words, log).run())
        except CannotStart as error:
            return WorkReport(problem=str(error), fatal=True)


class _Attempt:
    def __init__(self, assignment: Assignment, words: Sequence[str], log: OutputLog) -> None:
        self._assignment, self._words, self._log = assignment, words, log
        self._name = words[0]
        self._started = time.monotonic()

    async def run(self) -> WorkReport:
        turn, error, exit_code = await self._take_turn()
        verdict = self._judge(turn, error, exit_code)
        if self._assignment.resume and _is_lost(turn, verdict):
            turn.client.note(f"[starting a new session] {error or turn.stop_reason}")
            self._assignment = replace(self._assignment, resume=None)
            return await self.run()
        return _with_account(verdict, turn)

    async def _take_turn(self) -> tuple[Turn, BaseException | None, int | None]:
        """Return the turn, the error that ended it unless kata did, and the agent's exit code if it exited."""
        client = Client(self._assignment, self._log)
        async with started(self._assignment, self._words, self._log) as agent:
            async with Connection(client.handle, agent) as connection:
                turn = Turn(self._assignment, client, connection)
                taking = asyncio.create_task(turn.take())
                await _wait_until(lambda: taking.done() or agent.exit_code is not None or self._must_stop(turn))
                if not taking.done() and agent.exit_code is None:
                    await turn.cancel()
                await asyncio.wait([taking], timeout=_GRACE_SECONDS if turn.session else 0.1)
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
            return self._judge_start(f"{problem}\n{self._log.tail}")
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
                if not turn.client.is_prompted:
                    return self._judge_start(problem)
                fault = fault_in_output(self._log.tail, exit_code or 0)
                return fault.report(problem) if fault else WorkReport(problem=problem)
        problem = f"{name} gave an answer that kata can't read: {error!r}"
        return WorkReport(problem=problem, fatal=not turn.client.is_prompted)

    def _judge_start(self, problem: str) -> WorkReport:
        """The work is never at fault before the agent has been given it."""
        fault = fault_at_start(self._log.tail)
        return fault.report(problem) if fault else WorkReport(problem=problem, fatal=True)

    def _judge_error(self, error: RequestError, *, is_prompted: bool) -> WorkReport:
        said = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
        # Gemini gives the HTTP status of its model's failure as the code.
        status = error.code if error.code in range(400, 600) else _STATUSES.get(error.code)
        problem = f"{self._name} reported a failure: {said}"
        fault = fault_in_error(said, status)
        if fault is None and isinstance(error.data, dict) and error.data.get("errorName") == "APIError":
            # OpenCode leaves out the status, and so says only that the fault lies with the model's server.
            fault = Fault("The model's server refused the request. Check the API key and the account.")
        return fault.report(problem) if fault else WorkReport(problem=problem, fatal=not is_prompted)


def _is_lost(turn: Turn, verdict: WorkReport) -> bool:
    """Return whether the agent could not open the session, or its model refused it, as when it is too long."""
    if verdict.problem is None or not turn.is_greeted or turn.client.is_cancelled:
        return False
    is_environment = verdict.fatal or verdict.retry_after is not None
    return turn.session is None or not (turn.client.transcript.has_answered or is_environment)


def _with_account(verdict: WorkReport, turn: Turn) -> WorkReport:
    """Add to the verdict what the agent said, was refused and spent."""
    transcript = turn.client.transcript
    transcript.add_running_total(turn.client.total)
    # An agent that showed no work may not have kept the prompt. A full or refused conversation would end the same way.
    can_continue = transcript.has_answered and turn.stop_reason not in ("max_tokens", "refusal")
    return WorkReport(
        problem=verdict.problem,
        fatal=verdict.fatal,
        retry_after=verdict.retry_after,
        denials=transcript.denials or None,
        summary=transcript.final_message,
        conversation=json.dumps([turn.session, *transcript.running_total]) if can_continue else None,
        input_tokens=transcript.input_tokens or turn.tokens.inputs or None,
        output_tokens=transcript.output_tokens or turn.tokens.outputs or None,
        cost=transcript.cost,
    )


async def _wait_until(is_over: Callable[[], bool], seconds: float = float("inf")) -> None:
    deadline = time.monotonic() + seconds
    while not is_over() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
