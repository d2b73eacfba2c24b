"""Have the open runs take a test command that a person sets with `kata init`."""

from collections.abc import Iterator
from contextlib import contextmanager

from kata.errors import Blocked, warn
from kata.models.run import CHANGE_GATE
from kata.run.changes import record_change
from kata.run.editor import RunEditor, edit_run, require_not_lent
from kata.run.kept import Change, Kept, compare
from kata.run.state import RunState, read_runs
from kata.workspace import Workspace


@contextmanager
def setting_test_command(workspace: Workspace, given: str | None) -> Iterator[None]:
    """Around `kata init`: a test command that a person sets takes effect in the open runs, as a recorded change."""
    is_existing = workspace.store.files.exists(workspace.store.config_file)
    before = workspace.config.project.test_command
    if is_existing and workspace.is_agent and given is not None and given.strip() != before:
        raise Blocked(
            "Only a person can change the test command, and KATA_RUN is set.",
            "Say why it should change with `kata ask RUN TEXT`.",
            code="human-required",
        )
    for run_id in workspace.store.lent_run_ids() if given is not None else ():
        require_not_lent(workspace.store, run_id)
    yield
    command = workspace.config.project.test_command
    if workspace.is_agent or (given is None and command == before):
        return
    for state in read_runs(workspace.store, None, None):
        if not state.run.is_over and _with_test_command(state, command):
            with edit_run(workspace, state.id) as editor:
                _take_test_command(editor, command)


def _with_test_command(state: RunState, command: str | None) -> dict[str, Kept]:
    """The kept steps that have another test command, as they would be with this one."""
    kept = state.ledger.kept_steps
    return {
        key: step | {"testCommand": command}
        for key, step in kept.items()
        if step.get("testCommand", command) != command
    }


def _take_test_command(editor: RunEditor, command: str | None) -> None:
    steps = _with_test_command(editor, command)
    changed = [key for key, step in steps.items() if compare(key, editor.ledger.kept_steps[key], step)[0]]
    if changed:
        old = editor.ledger.kept_steps[changed[0]]["testCommand"]
        change = Change(
            "project.testCommand", [f"`{old}`" if old else "none, so a person's approval"], [f"`{command}`"]
        )
        record_change(editor, change, editor.stage(None).category)
        warn(f"Run {editor.id[:8]} has begun, so its new test command is recorded as a bypass.")
    editor.withdraw(lambda gate: gate.gate_type == CHANGE_GATE and gate.required_by in changed)
    editor.keep(steps=steps)
