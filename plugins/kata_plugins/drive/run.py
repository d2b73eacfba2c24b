"""Drive one run: ask kata what is next, have it done, and let the gates judge."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import Blocked, KataError, Manifest
from kata_plugins.drive.attempting import Attempter, label, place_of
from kata_plugins.drive.attempts import COMMITTED, WORKED, Attempts
from kata_plugins.drive.gaps import resolve_passed
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.results import Stop
from kata_plugins.drive.rounds import rounds_unattended, stop_for_a_person
from kata_plugins.drive.synthesis import synthesis
from kata_plugins.git.api import CommitRefused, Tree, commit_message

#: Only attempts are counted against `--attempts`, so turns that stay in one place without one need their own limit.
_IDLE_TURNS = 5
#: A shell exits with these when a program is not executable, or is missing.
_CANNOT_START = (126, 127)


class RunDriver:
    """Drives one run. Each turn reads the run afresh, so a drive that was killed resumes like any other turn."""

    def __init__(self, tree: Tree, run_id: str, options: DriveOptions) -> None:
        self._tree = tree
        self._project = tree.project
        self._run_id = run_id
        self._folder = tree.project.runs.folder(run_id)
        self._options = options
        self._attempter = Attempter(tree, run_id, options)
        #: Turns since the last attempt, by the place where they were taken.
        self._idle: Counter[tuple[str | None, ...]] = Counter()

    def drive(self) -> None:
        """Return when the run is complete, or raise `Stop`."""
        try:
            self._take_turns()
        finally:
            with suppress(KataError):
                resolve_passed(self._project, self._run_id, but=self._attempter.recorded_gap)

    def _take_turns(self) -> None:
        while not self._options.cancel.is_set():
            reason = ""
            self._commit_finished_steps()
            if self._project.runs.get(self._run_id).status == "completed":
                return
            manifest = self._project.steps.next(self._run_id)
            if manifest.status != "complete" or manifest.outputs:
                self._options.before_work()
            place = tuple(place_of(manifest).values())
            self._idle[place] += 1
            try:
                self._take_turn(manifest)
            except Blocked as refusal:
                _stop_unless_moved(refusal)
                reason = str(refusal)
            if self._idle[place] > _IDLE_TURNS:
                hint = reason or f"See `kata step next {self._run_id}` and `kata doctor`."
                self._attempter.give_up(manifest, f"The run does not move past {label(manifest)}", hint)
        raise Stop("waiting", "The drive was interrupted.")

    def _take_turn(self, manifest: Manifest) -> None:
        stage = manifest.stage or ""
        if stop := stop_at(manifest):
            raise stop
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
        else:
            self._rework(manifest)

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
            self._project.steps.start(self._run_id, **place_of(manifest))
        except Blocked as refusal:
            self._raise_unless_work_is_at_fault(refusal, "gate-unmet")
            self._attempter.give_up(manifest, f"Step {manifest.step} could not pass its entry gate", refusal.message)

    def _do_step(self, manifest: Manifest, stage: str) -> None:
        state = self._folder.flavor(stage, manifest.flavor or "")
        index = (state.open_step or 0) if state else 0
        if state is None or not state.steps[index].has_entered:
            # The entry is stored now, since the work may undo what the entry gate checks.
            return self._enter(manifest)
        attempts = Attempts.at(self._project, self._folder.run(), stage, state.name, index + 1)
        lacked_only_approval = state.steps[index].exit_check is not None and not manifest.unmet and not attempts.exist
        if not (attempts.has(WORKED) or lacked_only_approval):
            return self._attempt(manifest, attempts)
        try:
            self._project.steps.complete(self._run_id, **place_of(manifest))
        except Blocked as refusal:
            self._raise_unless_work_is_at_fault(refusal, "gate-unmet")
            if self._project.steps.next(self._run_id, flavor=manifest.flavor).waiting_for == "rework":
                return None  # Another attempt at the review would only invite a kinder verdict.
            return self._attempter.refused(manifest, attempts, refusal.message)
        return self._say(f"{label(manifest)}: passed its gates")

    def _attempt(self, manifest: Manifest, attempts: Attempts) -> None:
        self._idle.clear()
        self._attempter.attempt(manifest, attempts)

    def _raise_unless_work_is_at_fault(self, refusal: Blocked, code: str) -> None:
        """Raise if the refusal needs a person, as a changed gate does, or if a gate's command can't start."""
        if refusal.code != code or refusal.details.get("forHuman"):
            raise refusal
        unmet = refusal.details.get("unmet")
        for condition in unmet if isinstance(unmet, list) else ():
            if (condition.facts or {}).get("exitCode") in _CANNOT_START:
                problem = f"A gate's command can't start. {condition.report}"
                # Runs that work in place share one tree, so all of them are stopped.
                raise KataError(problem, code="environment") if self._tree.branch else self._options.pause.halt(problem)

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
                self._raise_unless_work_is_at_fault(refusal, "last-check-failed")
                return self._rework(self._project.steps.next(self._run_id))
        self._commit_the_rest()
        return self._say(" ".join([f"{stage}: completed", *(done.notices or ())]))

    def _ask_for_owed_artifact(self, manifest: Manifest, stage: str) -> None:
        """Have the worker write a flavor's synthesis artifact, which no step's gate asked for."""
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
        if attempts.has(WORKED):
            self._attempter.refused(
                errand, attempts, f"The artifact {owed.name} is still missing. Write it to {owed.path}."
            )
        self._attempt(errand, attempts)

    def _commit_finished_steps(self) -> None:
        """Commit what is still uncommitted after a completed step, such as a person's fix or what a hook refused."""
        if self._tree.branch is None:
            return
        run = self._project.runs.get(self._run_id)
        for stage in run.stage_sequence:
            for name in self._folder.stage(stage).selected_flavors:
                state = self._folder.flavor(stage, name)
                for number, step in enumerate(state.steps if state else (), 1):
                    attempts = Attempts.at(self._project, run, stage, name, number)
                    if step.status == "completed" and attempts.exist and not attempts.has(COMMITTED):
                        with suppress(CommitRefused):
                            self._tree.commit(run, commit_message(run, f"{stage}/{name}/{step.label}"))
                        attempts.set(COMMITTED)

    def _commit_the_rest(self) -> None:
        """Commit a completed run's remaining work. If a hook refuses it, send the run back to its build stage."""
        run = self._project.runs.get(self._run_id)
        if run.status != "completed":
            return
        try:
            self._tree.commit(run, commit_message(run, run.stage_sequence[-1]))
        except CommitRefused as refusal:
            builds = [stage for stage in run.stage_sequence if self._project.config.stage_kind(stage) == "build"]
            self._project.runs.rework(run.id, to=(builds or run.stage_sequence)[0], reason=str(refusal))

    def _say(self, text: str) -> None:
        self._options.tell(self._run_id, text)


def stop_at(manifest: Manifest) -> Stop | None:
    """Return why the drive must stop here, or None if the driver has something to do."""
    if manifest.status == "failed" or manifest.stage is None:
        return Stop("failed", manifest.message or "")
    if manifest.status in ("ready", "complete") or manifest.waiting_for in ("stage-start", "entry-gate"):
        return None
    if manifest.waiting_for == "rework" and manifest.next:
        return None
    if gate := manifest.gate:
        lines = [f"Gate {gate.gate_id} waits. {gate.reason or ''}", f"The evidence: kata run report {manifest.run_id}"]
        lines.append(f"To say no: kata reject {gate.gate_id} --run {manifest.run_id} --reason TEXT")
        return Stop("waiting", "\n".join(lines), manifest.for_human)
    return Stop("waiting", manifest.message or "", manifest.for_human)


def _stop_unless_moved(refusal: Blocked) -> None:
    """Raise `Stop`, unless somebody raised a gate or moved the run meanwhile, which the next turn handles."""
    if refusal.code in ("gate-pending", "out-of-order"):
        return
    for_human = refusal.details.get("forHuman")
    if isinstance(for_human, list) and for_human:
        raise Stop("waiting", refusal.message, for_human) from None
    raise Stop("over-budget" if refusal.code == "over-budget" else "blocked", str(refusal)) from None
