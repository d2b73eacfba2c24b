"""Check a plan, show it to a person, and act on their approval."""

from contextlib import suppress
from difflib import unified_diff
from hashlib import sha256
from os.path import relpath
from pathlib import Path
from textwrap import indent

from kata import (
    ConditionContext,
    InvalidInput,
    KataError,
    PendingGate,
    Project,
    Verdict,
    Waiting,
    WaitingGate,
    read_text,
)
from kata_plugins.executors.api import knows_a_worker
from kata_plugins.land.api import wants_request
from kata_plugins.plan.adoption import adopt
from kata_plugins.plan.goal import DEFAULT_KATA, PLAN, REVIEW_KATA, Goal, goal_of
from kata_plugins.plan.model import GoalPlan, title_key
from kata_plugins.plan.reading import read_plan
from kata_plugins.plan.replan import as_shown, objections, order_of, settled_bets
from kata_plugins.watch.api import claim_run

_DIFF_LINES = 80
_PLAN_STANDS = "A person has approved a plan that keeps this bet as it is. Go on with it."


def check_plan(project: Project, context: ConditionContext) -> Verdict:
    """Send an unsound plan back to its writer, and have a sound one wait for a person."""
    goal, file = goal_of(project, context.run.id), context.artifact_file(PLAN)
    if goal is None or goal.planning.id != context.run.id:
        return Verdict(status="unmet", detail="Only a run that `kata plan` has started can have a plan approved.")
    if any(one["gateType"] == PLAN and one["round"] == context.run.round for one in goal.planning.fold.approvals):
        return Verdict(status="met", detail="A person has approved the plan.")
    if file is None:
        return Verdict(status="unmet", detail=f"The artifact {PLAN} is missing.")
    try:
        hold = _hold_for(goal, file, _draft(goal, context.stage, context.flavor))
    except InvalidInput as error:
        return Verdict(status="unmet", detail=str(error))
    return Verdict(status="unmet", detail=hold.reason or "", approval=hold.gate_id)


def take_approval(goal: Goal, gate: WaitingGate) -> str:
    """Make the plan's bets, and return the command that drives them.

    Only the text that the gate was raised for is approved. Kata can't tell a person's edit of the draft from a
    worker's, so after any edit it shows the difference and asks again.
    """
    project, run_id = goal.project, goal.planning.id
    draft, shown = _draft(goal, gate.stage, gate.required_by), _recorded(goal)
    if draft.is_file():
        try:
            _sound_plan(goal, read_text(draft))
        except InvalidInput as error:
            raise InvalidInput(error.message, f"Nothing was approved. Correct {draft}, and approve again.") from None
        project.artifacts.record_outputs(run_id, summary="As it was edited", stage=gate.stage)
    file = _recorded(goal)
    text = read_text(file)
    if _gate_id(goal, text) != gate.gate_id:
        edits = _difference(goal, shown, file, "the plan that you were shown") if shown != file else []
        raise _ask_again(goal, gate, _hold_for(goal, file, draft), edits)
    plan = _sound_plan(goal, text)
    adopt(project, goal.cycle.id, plan)
    _answer_objections(goal, gate)
    with project.runs.edit(run_id) as editor:
        path = file.relative_to(goal.planning.folder.path).as_posix()
        editor.emit("plan-approved", file=path, reason=f"It has {len(plan.bets)} bets.")
    return next_command(goal.afresh())


def file_to_approve(goal: Goal, gate: WaitingGate) -> Path:
    """Return the draft, which a person may have edited, or without one the plan that was recorded."""
    draft = _draft(goal, gate.stage, gate.required_by)
    return draft if draft.is_file() else _recorded(goal)


def finish_planning(project: Project, run_id: str) -> None:
    """Complete the planning run, which lets the bets begin. If a driver has the run, it does that itself."""
    with suppress(KataError), claim_run(project, run_id):
        project.submit(run_id)
        project.advance(run_id, closing=True)


def next_command(goal: Goal) -> str:
    """Return the one command that has the plan's bets done."""
    project, planning = goal.project, goal.planning.run
    if not knows_a_worker(project, planning.id):
        ready = [bet.run_id for bet in goal.bets if bet.run_id and not project.runs.get(bet.run_id).is_over]
        return f"kata next {ready[0][:8]}" if ready else "kata status"
    return " ".join(["kata", *drive_arguments(goal)])


def drive_arguments(goal: Goal) -> list[str]:
    planning = goal.planning.run
    how = "--pr" if wants_request(goal.project.config, None, planning) else "--land"
    return ["cycle", "drive", goal.cycle.id[:8], "--in-place" if planning.work_dir == "." else how, "--watch"]


def _draft(goal: Goal, stage: str, flavor: str) -> Path:
    return goal.project.store.output_dir(goal.planning.id, stage, flavor) / f"{PLAN}.md"


def _recorded(goal: Goal) -> Path:
    """Return kata's copy of the newest plan. A plan's gate is raised only once there is one."""
    folder = goal.project.runs.folder(goal.planning.id)
    return folder.file([one for one in folder.artifacts() if one.logical_name == PLAN][-1].file_path)


def _gate_id(goal: Goal, text: str) -> str:
    """Return the id of the gate for a plan. It changes with the text, so an approval names the text that it is for."""
    digest = sha256(ascii([goal.planning.id, goal.planning.run.round, text]).encode()).hexdigest()
    return f"plan-{digest[:12]}"


def _sound_plan(goal: Goal, text: str) -> GoalPlan:
    """Return the plan in a text, or raise `InvalidInput` with each of its faults."""
    plan = read_plan(text)
    faults, reserved = [], (str(goal.planning_bet.kata), REVIEW_KATA)
    katas = [name for name in goal.project.store.definitions.kata_names() if name not in reserved]
    for part in plan.bets:
        name = part.kata or DEFAULT_KATA
        if name not in katas:
            others = ", ".join(katas)
            faults.append(f"Line {part.line}: '{part.title}' can't have the kata '{name}'. The katas are: {others}.")
    parts = {title_key(part.title): part for part in plan.bets}
    for bet in settled_bets(goal):
        before, now = goal.planned(bet), parts.get(title_key(bet.label))
        if before and now is None:
            faults.append(f"The bet '{bet.label}' has begun, so it must stay in the plan, with that title.")
        elif before and now and (before.text.split(), before.checks) != (now.text.split(), now.checks):
            faults.append(f"Line {now.line}: '{bet.label}' has begun, so it can't change. Put the change in a new bet.")
    if faults:
        raise InvalidInput("\n".join(["The plan has faults:", *faults]))
    return plan


def _hold_for(goal: Goal, file: Path, draft: Path) -> PendingGate:
    """Return the hold that shows a plan to a person."""
    text = read_text(file)
    plan = _sound_plan(goal, text)
    numbers = {part.title: str(number) for number, part in enumerate(plan.bets, 1)}
    order = order_of(goal, plan)
    commands = dict.fromkeys(f"  $ {command}" for part in plan.bets for command in part.checks)
    lines = [f"Approve this plan? {plan.title}", *(f"  {one.id}. {one.text}" for one in plan.acceptance)]
    # This is indented further than a command, so that no line of it can pass for a command that was shown.
    lines += ["It leaves out:", indent(plan.scope_out.strip(), "    ")] if plan.scope_out.strip() else []
    lines.append("Its bets:")
    for part in plan.bets:
        after = f", after {', '.join(numbers[title] for title in order[part.title])}" if order[part.title] else ""
        kata = f", with the kata {part.kata}" if part.kata not in (None, DEFAULT_KATA) else ""
        lines.append(f"  {numbers[part.title]}. {part.title} (for {', '.join(part.serves)}{after}{kata})")
    lines += ["These commands will be run as checks:", *commands] if commands else []
    lines += map(as_shown, objections(goal))
    lines += _difference(goal, goal.plan_file, file, "the plan that you approved") if goal.plan_file else []
    lines.append(f"Read {_short_path(goal, draft if draft.is_file() else file)} first, and edit it if you like.")
    return PendingGate(gate_id=_gate_id(goal, text), gate_type=PLAN, required_by="", reason="\n".join(lines))


def _short_path(goal: Goal, file: Path) -> str:
    """Return the path from the project's folder. A full path would be masked in the record, and could not be opened."""
    return relpath(file, goal.project.kata_dir.parent)


def _difference(goal: Goal, old: Path, new: Path, name_of_old: str) -> list[str]:
    lines = list(unified_diff(read_text(old).splitlines(), read_text(new).splitlines(), n=1, lineterm=""))[2:]
    if not lines:
        return [f"It is the same as {name_of_old}."]
    command = f"diff -u {_short_path(goal, old)} {_short_path(goal, new)}"
    rest = [f"It goes on. For all of it: {command}"] if len(lines) > _DIFF_LINES else []
    shown = (f"  {line}" for line in lines[:_DIFF_LINES] if not line.startswith("@@"))
    return [f"What differs from {name_of_old}:", *shown, *rest]


def _ask_again(goal: Goal, old: WaitingGate, new: PendingGate, edits: list[str]) -> Waiting:
    """Put the hold for the edited plan in the place of the old one. Return the error that says so."""
    with goal.project.runs.edit(old.run_id) as editor:
        editor.withdraw(lambda gate: gate.gate_id == old.gate_id)
        editor.hold(new.replace(required_by=old.required_by, scope="work"), old.stage)
    command = f"kata approve {new.gate_id} --run {old.run_id}"
    message = "\n".join(["The plan was edited after kata asked, so it is not approved yet.", new.reason or "", *edits])
    return Waiting(message, f"\nIf the edit is right: {command}", code="gate-pending", forHuman=[command])


def _answer_objections(goal: Goal, gate: WaitingGate) -> None:
    """Let a worker go on whose bet the plan keeps. An objection that the person was not shown gets another round."""
    for asked in objections(goal.afresh()):
        if as_shown(asked) in (gate.reason or "").split("\n"):
            goal.project.gates.approve(asked.gate_id, run=asked.run_id, note=_PLAN_STANDS)
