"""Drive one run: ask kata what is next, have it done, and let the gates judge."""

import time
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from kata import Assignment, Blocked, InvalidInput, KataError, Manifest, Run, WorkReport
from kata_plugins.driver.attempts import Attempts
from kata_plugins.driver.options import DriveOptions, Stop
from kata_plugins.driver.outputs import clear_recorded, record_outputs
from kata_plugins.driver.rounds import rounds_unattended, stop_for_a_person
from kata_plugins.driver.trees import Tree
from kata_plugins.driver.writing import brief, synthesis

#: The executor has ended well, and the gates have not refused its work.
_WORKED = "worked"
_COMMITTED = "committed"
#: Only attempts are counted against `--attempts`, so turns that stay in one place without one need their own limit.
_IDLE_TURNS = 5


class RunDriver:
    """Each turn reads the run afresh, so a drive that was killed resumes like any other turn."""

    def __init__(self, tree: Tree, run_id: str, options: DriveOptions) -> None:
        self._tree = tree
        self._project = tree.project
        self._run_id = run_id
        self._folder = tree.project.runs.folder(run_id)
        self._options = options
        #: What went wrong in this drive's attempts, by step.
        self._failures: defaultdict[Attempts, list[str]] = defaultdict(list)
        #: The steps that this drive has given to the executor.
        self._tried: set[Attempts] = set()
        #: Turns since the last attempt, by the place where they were taken.
        self._idle: Counter[tuple[str | None, ...]] = Counter()

    def drive(self) -> None:
        """Returns when the run is complete; raises `Stop` otherwise."""
        while not self._options.cancel.is_set():
            reason = ""
            run = self._project.runs.get(self._run_id)
            self._commit_finished_steps(run)
            if run.status == "completed":
                return
            manifest = self._project.steps.next(self._run_id)
            place = tuple(_place(manifest).values())
            self._idle[place] += 1
            try:
                self._take_turn(manifest)
            except Blocked as refusal:
                _stop_unless_moved(refusal)
                reason = str(refusal)
            if self._idle[place] > _IDLE_TURNS:
                hint = reason or f"See `kata step next {self._run_id}` and `kata doctor`."
                self._give_up(manifest, f"The run does not move past {_label(manifest)}", hint)
        raise Stop("waiting", "The drive was interrupted.")

    def _take_turn(self, manifest: Manifest) -> None:
        stage = manifest.stage
        if manifest.status == "failed" or stage is None:
            raise Stop("failed", manifest.message or "")
        if manifest.status == "ready":
            self._do_step(manifest, stage)
        elif manifest.status == "complete":
            self._finish_stage(manifest, stage)
        elif manifest.waiting_for == "stage-start":
            self._project.usage.check(self._run_id)
            started = self._project.stages.start(self._run_id, stage=stage, mode="sequential")
            self._say(f"{stage}: started, with {', '.join(started.selected_flavors)}")
        elif manifest.waiting_for == "entry-gate":
            self._enter(manifest)
        elif manifest.waiting_for == "rework" and manifest.next:
            self._rework(manifest)
        elif gate := manifest.gate:
            lines = [f"Gate {gate.gate_id} waits. {gate.reason or ''}", f"The evidence: kata run report {self._run_id}"]
            raise Stop("waiting", "\n".join(lines), manifest.for_human)
        else:
            raise Stop("waiting", manifest.message or "", manifest.for_human)

    def _rework(self, manifest: Manifest) -> None:
        """Do the rework that the manifest offers, unless the rounds are used up."""
        offer = manifest.actions[0].arguments
        stage, reason = str(offer["to"]), str(offer["reason"])
        if rounds_unattended(self._project, self._run_id) >= self._options.rounds:
            raise stop_for_a_person(self._project, self._run_id, reason)
        run = self._project.runs.rework(self._run_id, to=stage, reason=reason)
        self._idle.clear()
        self._say(f"round {run.round}: back to {stage}. {reason}")

    def _enter(self, manifest: Manifest) -> None:
        self._project.usage.check(self._run_id)
        try:
            self._project.steps.start(self._run_id, **_place(manifest))
        except Blocked as refusal:
            if not _is_the_works_fault(refusal, "gate-unmet"):
                raise
            self._give_up(manifest, f"Step {manifest.step} could not pass its entry gate", refusal.message)

    def _do_step(self, manifest: Manifest, stage: str) -> None:
        state = self._folder.flavor(stage, manifest.flavor or "")
        index = (state.open_step or 0) if state else 0
        if state is None or not state.steps[index].has_entered:
            # Stored now, since the work may undo what the entry gate checks.
            return self._enter(manifest)
        attempts = Attempts.at(self._project, self._folder.run(), stage, state.name, index + 1)
        lacked_only_approval = state.steps[index].exit_check is not None and not manifest.unmet and not attempts.exist
        if not (attempts.has(_WORKED) or lacked_only_approval):
            return self._attempt(manifest, attempts)
        try:
            self._project.steps.complete(self._run_id, **_place(manifest))
        except Blocked as refusal:
            if not _is_the_works_fault(refusal, "gate-unmet"):
                raise
            if self._project.steps.next(self._run_id, flavor=manifest.flavor).waiting_for == "rework":
                return None  # Trying the review again would only invite a kinder verdict.
            return self._refused(manifest, attempts, refusal.message)
        return self._say(f"{_label(manifest)}: passed its gates")

    def _attempt(self, manifest: Manifest, attempts: Attempts) -> None:
        project, failures = self._project, self._failures[attempts]
        project.usage.check(self._run_id)
        if rounds_unattended(project, self._run_id) > self._options.rounds:
            raise stop_for_a_person(project, self._run_id, "Its work keeps being sent back.")
        output_dir = Path(manifest.output_dir or "")
        output_dir.mkdir(parents=True, exist_ok=True)
        if not attempts.exist:
            clear_recorded(project, manifest)
        stored = "\n".join(condition.report for condition in manifest.unmet or ())
        assignment = Assignment(
            project=project.acting_as("agent"),
            manifest=manifest,
            prompt=brief(manifest, failures[-1] if failures else stored),
            output_dir=output_dir,
            log=attempts.new_log(),
            timeout=self._options.timeout,
            attempt=len(failures) + 1,
            model=self._options.model,
            arguments=self._options.arguments,
            env=project.steps.environment(manifest),
            cancelled=self._options.cancel.is_set,
        )
        self._say(
            f"{_label(manifest)}: attempt {assignment.attempt} of {self._options.attempts}, log in {assignment.log}"
        )
        self._tried.add(attempts)
        self._idle.clear()
        before = self._folder.run()
        report = self._execute(assignment)
        if self._options.cancel.is_set():
            return None
        has_asked = any(gate.gate_type == "question" for gate in project.gates.pending(run=self._run_id))
        if has_asked or self._folder.run().round != before.round:
            # Neither a failure nor finished work: the step is tried again, with the answer or in the new round.
            return None
        if report.fatal:
            raise KataError(f"Executor {self._options.executor.name} can't work: {report.problem}")
        if report.problem is not None:
            # An executor that the budget cut short has not shown that the step can't be done.
            project.usage.check(self._run_id)
            return self._failed(manifest, attempts, report.problem)
        if last_words := report.summary.strip().splitlines()[-1:]:
            self._say(f"{_label(manifest)}: the worker says: {last_words[0]:.160}")
        try:
            record_outputs(project, manifest, f"Left by the {self._options.executor.name} executor")
        except InvalidInput as error:
            return self._failed(manifest, attempts, str(error))
        return attempts.set(_WORKED)

    def _execute(self, assignment: Assignment) -> WorkReport:
        executor, started = self._options.executor, time.monotonic()
        with self._project.runs.watch(self._run_id):
            report = executor.run(assignment)
            seconds = time.monotonic() - started
        self._project.steps.end_attempt(
            assignment.manifest,
            executor=executor.name,
            attempt=assignment.attempt,
            seconds=seconds,
            problem="The drive was interrupted." if self._options.cancel.is_set() else report.problem,
        )
        if any(amount is not None for amount in (report.input_tokens, report.output_tokens, report.cost)):
            self._project.usage.record(
                self._run_id,
                input_tokens=report.input_tokens or 0,
                output_tokens=report.output_tokens or 0,
                cost=report.cost,
                stage=assignment.manifest.stage,
            )
        return report

    def _refused(self, manifest: Manifest, attempts: Attempts, problem: str) -> None:
        """Work that was done before this drive uses up none of its attempts."""
        attempts.set(_WORKED, False)
        if attempts in self._tried:
            self._failed(manifest, attempts, problem)
        else:
            attempts.note(problem)

    def _failed(self, manifest: Manifest, attempts: Attempts, problem: str) -> None:
        failures = self._failures[attempts]
        failures.append(problem)
        attempts.note(problem)
        self._say(f"{_label(manifest)}: failed. {' '.join(line.strip() for line in problem.splitlines()[:2])}")
        if len(failures) >= self._options.attempts:
            self._give_up(manifest, f"Step {manifest.step} could not be completed unattended", problem)

    def _give_up(self, manifest: Manifest, gap: str, problem: str) -> NoReturn:
        self._project.gaps.record(self._run_id, gap, severity="high", stage=manifest.stage, once=True)
        raise Stop("blocked", f"{gap}.\n{problem}")

    def _finish_stage(self, manifest: Manifest, stage: str) -> None:
        if manifest.outputs:
            return self._ask_for_owed_artifact(manifest, stage)
        with TemporaryDirectory() as folder:
            digest = None if self._folder.synthesis(stage) else Path(folder, "synthesis.md")
            if digest:
                digest.write_text(synthesis(self._project, self._run_id, stage), encoding="utf-8", newline="\n")
            try:
                done = self._project.stages.complete(self._run_id, stage=stage, synthesis=digest)
            except Blocked as refusal:
                if not _is_the_works_fault(refusal, "last-check-failed"):
                    raise
                return self._rework(self._project.steps.next(self._run_id))
        return self._say(" ".join([f"{stage}: completed", *(done.notices or ())]))

    def _ask_for_owed_artifact(self, manifest: Manifest, stage: str) -> None:
        """A flavor's synthesis artifact is the worker's to write, even when no step's gate asked for it."""
        owed = (manifest.outputs or [])[0]
        state = self._folder.flavor(stage, owed.flavor)
        errand = manifest.replace(
            flavor=owed.flavor,
            step=state.steps[-1].type if state else None,
            bet_prompt=self._folder.run().bet_prompt,
            prompt=f"The steps of flavor {owed.flavor} are done. Sum up their results in {owed.path}.",
            output_dir=str(Path(owed.path).parent),
            outputs=[owed],
        )
        attempts = Attempts.at(self._project, self._folder.run(), stage, owed.flavor, "synthesis")
        if attempts.has(_WORKED):
            self._refused(errand, attempts, f"The artifact {owed.name} is still missing. Write it to {owed.path}.")
        self._attempt(errand, attempts)

    def _commit_finished_steps(self, run: Run) -> None:
        if self._tree.branch is None:
            return
        for stage in run.stage_sequence:
            for name in self._folder.stage(stage).selected_flavors:
                state = self._folder.flavor(stage, name)
                for number, step in enumerate(state.steps if state else (), 1):
                    attempts = Attempts.at(self._project, run, stage, name, number)
                    if step.status == "completed" and attempts.exist and not attempts.has(_COMMITTED):
                        subject = f"{step.label}: {' '.join(run.bet_prompt.split())}"[:72]
                        self._tree.commit(subject, f"Step {step.label} of flavor {name} ({stage}), in run {run.id}.")
                        attempts.set(_COMMITTED)

    def _say(self, text: str) -> None:
        self._options.say(f"[{self._run_id[:8]}] {text}")


def _is_the_works_fault(refusal: Blocked, code: str) -> bool:
    """Not when a changed gate is what stands in the way, which is for a person to settle."""
    return refusal.code == code and not refusal.details.get("forHuman")


def _stop_unless_moved(refusal: Blocked) -> None:
    """If somebody raised a gate or moved the run meanwhile, the next turn sees that."""
    if refusal.code in ("gate-pending", "out-of-order"):
        return
    for_human = refusal.details.get("forHuman")
    if isinstance(for_human, list) and for_human:
        raise Stop("waiting", refusal.message, for_human) from None
    raise Stop("over-budget" if refusal.code == "over-budget" else "blocked", str(refusal)) from None


def _place(manifest: Manifest) -> dict[str, Any]:
    return {"stage": manifest.stage, "flavor": manifest.flavor, "step": manifest.step_ref}


def _label(manifest: Manifest) -> str:
    return "/".join(part for part in (manifest.stage, manifest.flavor, manifest.step) if part)
