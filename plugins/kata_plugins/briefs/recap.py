"""Remind an agent that has lost its context. What people said, and why work came back, is in the prompt already."""

from collections.abc import Iterator

from kata import AttemptEnded, Event, GateChecked, RunState
from kata_plugins.wording.api import cut

_MOST_OF_EACH = 10
_LONGEST_LINE = 300
_LONGEST_REFUSAL = 2000


def recap(state: RunState) -> list[str]:
    """Return a line for each recent thing that was done, decided or found missing, or refused in this round."""
    folder = state.folder
    done = [
        f"Done: {ref.step.label}. {' '.join(str(folder.file(path)) for path in ref.step.artifacts[-3:])}".strip()
        for ref in state.completed_steps()
    ]
    decided = [f"Decided {one.decision_type}: {one.selection}. {one.reasoning}" for one in folder.decisions()]
    found = [gap for stage in state.stages.values() for gap in stage.gaps if gap.resolved_at is None]
    gaps = [f"{'Defect' if gap.kind == 'defect' else 'Gap'}: {gap.description}" for gap in found]
    this_round = [event for event in folder.events() if event.round == state.run.round]
    tried = list(dict.fromkeys(line for event in this_round for line in _failed_try(event)))
    lines = [cut(line, _LONGEST_LINE) for kind in (decided, gaps, tried) for line in kind[-_MOST_OF_EACH:]]
    return [*done[-_MOST_OF_EACH:], *lines, *_failing_outputs(state)]


def _failed_try(event: Event) -> Iterator[str]:
    place = event.step or "the last check"
    if isinstance(event, AttemptEnded) and not event.ok:
        yield f"Failed ({place}): {event.reason}"
    elif isinstance(event, GateChecked) and not event.passed:
        unmet = [one.detail for one in event.conditions if one.status != "met" and not one.advisory]
        yield f"Refused ({place}): {' '.join(unmet)}"


def _failing_outputs(state: RunState) -> Iterator[str]:
    """Yield the output of each command that still fails."""
    for check in state.folder.checks():
        for condition in () if check.passed else check.failures:
            if output := condition.output.strip():
                yield f"The last output of `{condition.command}`:\n{output[-_LONGEST_REFUSAL:]}"
