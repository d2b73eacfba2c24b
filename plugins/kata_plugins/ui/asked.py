"""Gather what a waiting gate asks a person to approve, such as a plan, a release brief or an edit."""

from dataclasses import dataclass, field
from difflib import unified_diff

from markupsafe import Markup

from kata import Project, WaitingGate
from kata_plugins.plan.api import PlanToRead, plan_to_read
from kata_plugins.report.api import printable
from kata_plugins.ui.artifacts import ShownArtifact, rendered, show_artifact
from kata_plugins.ui.goals import merge_target
from kata_plugins.ui.patch import Line, plain_lines
from kata_plugins.ui.recommendation import Recommendation, recommendation_in
from kata_plugins.watch.api import METHOD_EDITED, EditedFile, edited_files

_MOST_LINES = 1500


@dataclass(frozen=True)
class ShownPlan:
    #: A form that approves the plan must have its `text` in its stamp, since editing the draft makes no event.
    plan: PlanToRead
    html: Markup | None


def show_plan(project: Project, run_id: str) -> ShownPlan | None:
    """Return the plan of the run's goal, if it has one."""
    plan = plan_to_read(project, run_id)
    return ShownPlan(plan, rendered(printable(plan.text))) if plan else None


@dataclass(frozen=True)
class Asked:
    gate: WaitingGate
    #: The artifacts of the step whose completion is approved.
    artifacts: list[ShownArtifact] = field(default_factory=list)
    #: Of a sign-off: what its brief advises, if it says so clearly.
    recommendation: Recommendation | None = None
    #: Of an edit to the method: each file's diff, by its path in `.kata/`.
    edits: dict[str, list[Line]] = field(default_factory=dict)
    plan: ShownPlan | None = None
    #: Of a plan: the branch that its approval has the bets merged into.
    target: str | None = None

    @property
    def version(self) -> object:
        """What is shown here and can change without an event."""
        return self.edits, self.plan and self.plan.plan.text, self.target


def read_asked(project: Project, gate: WaitingGate) -> Asked:
    if gate.gate_type == METHOD_EDITED:
        return Asked(gate, edits={file.name: _diff(file) for file in edited_files(project, gate.run_id)})
    if gate.gate_type == "plan":
        return Asked(gate, plan=show_plan(project, gate.run_id), target=merge_target(project, gate.run_id))
    state = project.runs.state(gate.run_id)
    files = [file for ref in state.steps() if ref.approval_id("exit") == gate.gate_id for file in ref.step.artifacts]
    artifacts = [one for one in state.folder.current_artifacts() if one.file_path in files]
    newest = {one.logical_name: one for one in artifacts}
    shown = [show_artifact(state.folder, one, is_superseded=False) for one in newest.values()]
    briefs = [one.text for one in shown if one.artifact.logical_name == "release-brief"]
    return Asked(gate, shown, recommendation_in(briefs[0]) if briefs else None)


def _diff(file: EditedFile) -> list[Line]:
    before, after = ((one or b"").decode(errors="replace").split("\n") for one in (file.before, file.after))
    lines = list(unified_diff(before, after, lineterm=""))[2:]
    if file.is_new:
        lines.insert(0, "It is new.")
    elif file.before is None:
        lines.insert(0, "Kata has no copy from before the edit, so it can't restore this file. It now reads:")
    elif file.after is None:
        lines.insert(0, "It was removed.")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"{len(lines) - _MOST_LINES:,} more lines are not shown."]
    return plain_lines("\n".join(lines))
