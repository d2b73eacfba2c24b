"""Run any agent that speaks the Agent Client Protocol (ACP) on a step."""

from collections.abc import Sequence

from kata_plugins.executors.api import Assignment, WorkReport


def run(assignment: Assignment) -> WorkReport:
    return run_acp(assignment, assignment.arguments)


def run_acp(assignment: Assignment, words: Sequence[str]) -> WorkReport:
    """Make one attempt with the agent that `words` start. `assignment.arguments` is not added to them."""
    # Imported here, since the protocol's package is slow to load.
    from kata_plugins.executors.acp_attempt import attempt

    return attempt(assignment, words)
