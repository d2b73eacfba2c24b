"""Drive one run: advance it to the next piece of work, have that done, and submit it to the gates."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import Blocked, CheckedCondition, InvalidInput, KataError, Manifest, StageResult, StepRef
from kata_plugins.briefs.api import record_no_test
from kata_plugins.drive.attempting import Attempter, place_of
from kata_plugins.drive.attempts import Attempts
from kata_plugins.drive.gaps import resolve_passed
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.progress import cannot_start, has_work_to_submit, last_completed_step, refusals_by_proof
from kata_plugins.drive.read_only import ReadOnlyStep
from kata_plugins.drive.results import Stop
from kata_plugins.drive.rounds import rounds_unattended, stop_for_a_person
from kata_plugins.drive.synthesis import synthesis
from kata_plugins.git.api import MESSAGE_FILE, CommitRefused, Tree
from kata_plugins.processes.api import interrupt_when

_NO_TEST = "The worker was asked for one, and gave no test that shows the change and no reason."
_NOTHING_CHANGED = (
    "Is there nothing to change? The worker was asked again, and has changed no code and no test. "
    "Approve to accept that, or reject it and say what is missing."
)


class RunDriver:
    """Drives one run. Each turn reads the run afresh, so a drive that was killed resumes like any other turn."""

    def __init__(self, tree: Tree, run_id: str, options: DriveOptions) -> None:
        self._tree = tree
        self._project = tree.project
        self._run_id = run_id
        self._folder = tree.project.runs.folder(run_id)
        self._options = options
        self._attempter = Attempter(tree, run_id, options)

    def drive(self) -> None:
        """Return when the run is complete, or raise `Stop`."""
        try:
            self._take_turns()
        finally:
            with suppress(KataError):
                resolve_passed(self._project, self._run_id, but=self._attempter.recorded_gap)

    def _take_turns(self) -> None:
        was_refused = False
        while not self._options.cancel.is_set():
            self._commit_completed_step()
            if self._folder.run().status == "completed":
                return
            try:
                self._take_turn()
                was_refused = False
            except Blocked as refusal:
                # Somebody may have raised a hold or moved the run meanwhile, which the next turn will see.
                if was_refused or refusal.code not in ("gate-pending", "out-of-order"):
                    raise _stop_for(refusal) from None
                was_refused = True
        raise Stop("waiting", "It was interrupted.")

    def _take_turn(self) -> None:
        manifest = self._advance()
        if manifest.scope == "run":
            return self._commit_the_rest()
        if manifest.status == "complete" and not manifest.outputs:
            return self._rework(manifest)  # The last check has failed.
        self._options.before_work()
        if stop := stop_at(manifest):
            raise stop
        if manifest.status == "ready":
            return self._do_step(manifest)
        if manifest.status == "complete":
            return self._ask_for_synthesis(manifest)
        if manifest.waiting_for == "entry-gate":
            self._require_commands_start(manifest.unmet or ())
            gap = f"Step {manifest.step} could not pass its entry gate"
            self._attempter.give_up(manifest, gap, manifest.message or "")
        return self._rework(manifest)

    def _advance(self) -> Manifest:
        """Make the moves that need no worker, and return what the run needs then."""
        self._require_budget_to_enter()
        with TemporaryDirectory() as scratch:

            def sum_up(stage: str) -> Path | None:
                if self._folder.synthesis(stage):
                    return None
                digest = Path(scratch, "synthesis.md")
                digest.write_text(synthesis(self._project, self._run_id, stage), encoding="utf-8", newline="\n")
                return digest

            try:
                return self._project.advance(self._run_id, synthesis=sum_up, on_stage=self._on_stage)
            except Blocked as refusal:
                self._raise_unless_work_is_at_fault(refusal, "last-check-failed")
                return self._project.steps.next(self._run_id)

    def _on_stage(self, result: StageResult) -> None:
        news = f"started, with {', '.join(result.selected_flavors)}" if result.status == "running" else "completed"
        if result.notices or not self._project.runs.state(self._run_id).is_one_step:
            self._say(" ".join([f"{result.stage}: {news}", *(result.notices or ())]))
        if result.status != "running":
            self._require_budget_to_enter()

    def _require_budget_to_enter(self) -> None:
        """Raise `Blocked` if the next move would start a stage or a step, and the bet has spent its share."""
        state = self._project.runs.state(self._run_id)
        stage = state.stage(None)
        is_entering = any(not ref.step.has_entered for ref in state.open_steps(stage.category))
        if (is_entering or not stage.selected_flavors) and not (state.run.is_over or stage.blocking_gates):
            self._project.usage.check(self._run_id)

    def _rework(self, manifest: Manifest) -> None:
        """Do the rework that the manifest offers, unless the rounds are used up."""
        offer = manifest.actions[0].arguments
        stage, reason = str(offer["to"]), str(offer["reason"])
        if rounds_unattended(self._project, self._run_id) >= self._options.rounds:
            raise stop_for_a_person(self._project, self._run_id, reason)
        run = self._project.runs.rework(self._run_id, to=stage, reason=reason)
        self._say(f"round {run.round}: back to {stage}. {reason}")

    def _do_step(self, manifest: Manifest) -> None:
        """Submit the step's work if it has some that the gates have not refused. Otherwise make an attempt."""
        ref = self._project.runs.state(self._run_id).step_ref(**place_of(manifest))
        attempts = Attempts.of_step(self._project, self._folder.run(), ref)
        ReadOnlyStep(self._tree, self._run_id, attempts.folder).end_if_cut_off()
        if self._attempter.is_refused(attempts) or not has_work_to_submit(self._folder, ref):
            self._attempter.attempt(manifest, attempts)
        elif problem := self._submit(manifest):
            self._answer_refusal(manifest, ref, attempts, problem)

    def _answer_refusal(self, manifest: Manifest, ref: StepRef, attempts: Attempts, problem: str) -> None:
        """Count a failed attempt, unless the work only lacks a test or a change.

        The worker is asked for those once. A person then decides: about no change at once, and about unproven work
        when it is landed.
        """
        kinds = [] if has_work_to_submit(self._folder, ref) else refusals_by_proof(self._folder, ref)
        if not kinds:
            self._attempter.refused(manifest, attempts, problem)
        elif kinds.count(kinds[-1]) == 1:
            self._attempter.ask_again(manifest, attempts, problem)
        elif kinds[-1] == "empty":
            self._project.gates.ask(self._run_id, _NOTHING_CHANGED)
        else:
            record_no_test(self._project, self._run_id, _NO_TEST, **place_of(manifest))
            if refusal := self._submit(manifest):
                self._attempter.refused(manifest, attempts, refusal)

    def _submit(self, manifest: Manifest) -> str | None:
        """Commit a step's work and take it through its gates. Return the problem if another attempt is needed."""
        parent = self._tree.head()
        try:
            self._record_outputs(manifest)
            self._commit_attempt(manifest)
        except (InvalidInput, CommitRefused) as error:
            return str(error)
        try:
            with interrupt_when(self._options.cancel.is_set):  # Or a stop would wait for the tests to end.
                self._project.submit(self._run_id, **place_of(manifest))
        except Blocked as refusal:
            self._raise_unless_work_is_at_fault(refusal, "gate-unmet")
            if self._project.steps.next(self._run_id, flavor=manifest.flavor).waiting_for == "rework":
                return None  # Another attempt at the review would only invite a kinder verdict.
            self._tree.take_back_commit(self._folder.run(), parent)
            return refusal.message
        Path(manifest.output_dir or "", MESSAGE_FILE).unlink(missing_ok=True)  # The next step shares the folder.
        self._attempter.say_of(manifest, "passed its checks")
        return None

    def _record_outputs(self, manifest: Manifest) -> None:
        summary = f"Left by the {self._options.worker_for(manifest.stage).executor.name} executor"
        self._project.artifacts.record_outputs(self._run_id, summary=summary, **place_of(manifest))

    def _commit_attempt(self, manifest: Manifest) -> None:
        """Commit the work before the gates run, so that they check the files as the hooks have left them."""
        try:
            self._tree.commit(self._folder.run(), Path(manifest.output_dir or "", MESSAGE_FILE))
        except CommitRefused:
            conditions = [one for gate in (manifest.gates or {}).get("exit", []) for one in gate.conditions]
            # A hook that runs the tests refuses tests that have to fail. Those are committed with the next step.
            if all(condition.type != "command-fails" for condition in conditions):
                raise

    def _raise_unless_work_is_at_fault(self, refusal: Blocked, code: str) -> None:
        """Raise if the refusal is of another kind or needs a person, or if a gate's command can't start."""
        if refusal.code != code or refusal.details.get("forHuman"):
            raise refusal
        unmet = refusal.details.get("unmet")
        self._require_commands_start(unmet if isinstance(unmet, list) else ())

    def _require_commands_start(self, unmet: Iterable[CheckedCondition]) -> None:
        for condition in filter(cannot_start, unmet):
            problem = f"A check can't start. {condition.report}"
            # Runs that work in place share one tree, so all of them are stopped.
            raise KataError(problem, code="environment") if self._tree.branch else self._options.pause.halt(problem)

    def _ask_for_synthesis(self, manifest: Manifest) -> None:
        """Have the worker write a flavor's synthesis artifact, which no step's gate asked for."""
        missing, state = (manifest.outputs or [])[0], self._project.runs.state(self._run_id)
        ref = state.step_ref(manifest.stage, missing.flavor, None)
        request = manifest.replace(
            flavor=missing.flavor,
            step=ref.step.type,
            bet_prompt=state.run.bet_prompt,
            prompt=f"The steps of flavor {missing.flavor} are done. Sum up their results in {missing.path}.",
            output_dir=str(Path(missing.path).parent),
            outputs=[missing],
        )
        attempts = Attempts.at(self._project, state.run, ref.stage, missing.flavor, "synthesis")
        ReadOnlyStep(self._tree, self._run_id, attempts.folder).end_if_cut_off()
        if not self._attempter.attempt(request, attempts):
            return
        try:
            self._record_outputs(request)
        except InvalidInput as error:
            self._attempter.refused(request, attempts, str(error))
            return
        if missing in (self._project.steps.next(self._run_id).outputs or ()):
            problem = f"The artifact {missing.name} is still missing. Write it to {missing.path}."
            self._attempter.refused(request, attempts, problem)

    def _commit_completed_step(self) -> None:
        """Commit what a completed step left uncommitted, such as a person's fix, unless the next has been tried."""
        if self._tree.branch is None:
            return
        state = self._project.runs.state(self._run_id)
        ref, ahead = last_completed_step(state), state.open_steps(state.stage(None).category)
        if ref and not any(Attempts.of_step(self._project, state.run, one).exist for one in ahead):
            with suppress(CommitRefused):
                self._tree.commit(state.run)

    def _commit_the_rest(self) -> None:
        """Commit a completed run's remaining work. If a hook refuses it, send the run back to its build stage."""
        run = self._folder.run()
        try:
            self._tree.commit(run)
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
        lines = [gate.reason or "It needs your approval.", f"The evidence: kata run report {manifest.run_id[:8]}"]
        lines.append(f"To say no: kata reject {gate.gate_id} --run {manifest.run_id[:8]} --reason TEXT")
        return Stop("waiting", "\n".join(lines), manifest.for_human)
    return Stop("waiting", manifest.message or "", manifest.for_human)


def _stop_for(refusal: Blocked) -> Stop:
    for_human = refusal.details.get("forHuman")
    if isinstance(for_human, list) and for_human:
        return Stop("waiting", refusal.message, for_human)
    return Stop("over-budget" if refusal.code == "over-budget" else "blocked", str(refusal))
