"""Run any agent that speaks the Agent Client Protocol (ACP) on a step."""

from functools import partial

from kata_plugins.executors import opencode
from kata_plugins.executors.api import Assignment, WorkReport


def run(assignment: Assignment) -> WorkReport:
    # Imported here, since the protocol's package is slow to load.
    from kata_plugins.executors.acp_attempt import attempt

    converse = partial(attempt, words=assignment.arguments)
    # OpenCode edits and runs commands without asking, unless its own rules say otherwise.
    if assignment.arguments[:1] == ["opencode"]:
        return opencode.with_grants(assignment, converse)
    return converse(assignment)
