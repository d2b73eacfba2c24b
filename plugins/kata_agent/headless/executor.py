"""The `builtin` executor: the agent carries out one step."""

import asyncio
import json
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import cast, get_args

from kata import InvalidInput, KataError, to_json
from kata_agent.assembly.agent import Agent
from kata_agent.assembly.connection import connect
from kata_agent.assembly.equipment import Equipment, Extras
from kata_agent.assembly.home import Home
from kata_agent.assembly.step import describe_resources, record_usage, step_extras
from kata_agent.config import load_config
from kata_agent.loop.events import AgentEnd, Event, Interrupt, MessageDelta, ToolUpdate
from kata_agent.permissions import Rule, allow_inside, parse_rule
from kata_agent.provider.calls import Effort
from kata_agent.sessions import Session, Sessions
from kata_plugins.executors.api import Assignment, WorkReport, may_run
from kata_plugins.processes.api import OutputLog

#: A longer wait is left to the driver, so that it does not use up the attempt's time.
_LONGEST_WAIT_SECONDS = 60


def carry_out(assignment: Assignment) -> WorkReport:
    project, manifest = assignment.project, assignment.manifest
    home = Home.of(project)
    config = load_config(home.root, home.kata_dir)
    rules, effort = _parse(assignment.arguments)
    connection = connect(config, assignment.model or config.model, effort)
    equipment = Equipment(home, config, _extras(assignment, home, rules))
    sessions = Sessions(home.sessions_dir)
    continued = _continued(assignment, sessions)
    session, prompt = continued or (
        sessions.create(home.cwd),
        assignment.prompt + describe_resources(project, manifest, equipment),
    )
    with closing(OutputLog(assignment.log, assignment.env, assignment.project.work_dir)) as log:
        log.write(json.dumps({"type": "session", "id": session.id}).encode() + b"\n")
        agent = Agent(equipment, session, connection, partial(_listen, assignment, log), effort=effort)
        end = asyncio.run(_within_limits(agent, prompt, assignment))
    if end.ending == "cancelled":
        problem = f"The agent was stopped; its time limit is {assignment.timeout:g} s."
        return WorkReport(problem=problem, conversation=session.id)
    # The driver waits for an outage to end. An address that has never answered is more likely mistyped.
    if end.outage and (end.outage != "network" or agent.usage.total):
        return WorkReport(problem=end.problem, retry_after=end.retry_after or 0, conversation=session.id)
    if end.ending == "failed":
        # The model may have refused the conversation, as for its length, so no failed one is continued.
        if continued and not agent.usage.total:
            return carry_out(replace(assignment, resume=None))
        # A model that never answered would only fail again.
        return WorkReport(problem=end.problem, fatal=not agent.usage.total, summary=end.text)
    return WorkReport(problem=end.problem, summary=end.text, conversation=session.id)


def _extras(assignment: Assignment, home: Home, rules: list[Rule]) -> Extras:
    """Give the agent the step's grants, and then the rules of `--exec`."""
    denials_last = sorted(rules, key=lambda rule: rule.action == "deny")
    extras = step_extras(assignment.project, assignment.manifest, home, denials_last)
    granted = [*allow_inside(home.root, "write", "edit"), *extras.granted]
    if assignment.sandbox:
        granted.append(parse_rule("bash", "allow"))
    if not assignment.grants.edits:
        # No rule opens this, since a config that allows edits was not written with a reviewer in mind.
        extras = replace(extras, may_write=lambda path: path.is_relative_to(assignment.output_dir.resolve()))
    return replace(
        extras,
        granted=granted,
        may_run=partial(may_run, assignment.grants),
        longest_wait=_LONGEST_WAIT_SECONDS,
        sandbox=assignment.sandbox,
        env=assignment.env,
    )


def _continued(assignment: Assignment, sessions: Sessions) -> tuple[Session, str] | None:
    """Return the earlier attempt's session and what to tell it, unless there is none or it is lost."""
    if assignment.resume is None:
        return None
    try:
        session = sessions.open(assignment.resume.conversation)
    except KataError:
        return None
    return (session, assignment.resume.message) if session.context() else None


def _parse(arguments: list[str]) -> tuple[list[Rule], Effort | None]:
    rules, effort = [], None
    words = iter(arguments)
    for flag in words:
        text = next(words, "")
        if flag in ("--allow", "--deny") and text:
            rules.append(parse_rule(text, "allow" if flag == "--allow" else "deny"))
        elif flag == "--effort" and text in get_args(Effort):
            effort = cast(Effort, text)
        else:
            given = f"{flag} {text}".strip()
            hint = f"Its --exec takes --allow RULE, --deny RULE and --effort {'|'.join(get_args(Effort))}."
            raise InvalidInput(f"The builtin executor can't use '{given}'.", hint)
    return rules, effort


def _listen(assignment: Assignment, log: OutputLog, event: Event) -> None:
    record_usage(assignment.project, assignment.manifest, event)
    if not isinstance(event, MessageDelta | ToolUpdate):
        log.write(json.dumps(to_json(event)).encode() + b"\n")


async def _within_limits(agent: Agent, prompt: str, assignment: Assignment) -> AgentEnd:
    deadline = time.monotonic() + assignment.timeout
    async with agent:
        working = asyncio.ensure_future(agent.work_on(prompt))
        while not (await asyncio.wait([working], timeout=0.1))[0]:
            if assignment.cancelled() or time.monotonic() > deadline:
                agent.control.send(Interrupt())
    return working.result()
