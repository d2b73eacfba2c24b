"""Give a run's steps to the worker, and keep count of the attempts that fail."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NoReturn

from kata import InvalidInput, Manifest
from kata_plugins.drive.attempts import WORKED, Attempts
from kata_plugins.drive.brief import brief
from kata_plugins.drive.launcher import worker_path
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.outputs import clear_recorded
from kata_plugins.drive.preflight import preflight
from kata_plugins.drive.results import Stop
from kata_plugins.drive.rounds import rounds_unattended, stop_for_a_person
from kata_plugins.drive.working import work
from kata_plugins.executors.api import Assignment
from kata_plugins.git.api import MESSAGE_FILE, CommitRefused, Tree, commit_message
from kata_plugins.outbox.api import collect_outbox
from kata_plugins.sandbox.api import remove_links


class Attempter:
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
        #: The commit that each step's newest attempt was committed on.
        self._parents: dict[Attempts, str | None] = {}
        #: What the preflight found, once it has run.
        self._failing_at_start: str | None = None
        self.recorded_gap: str | None = None

    def attempt(self, manifest: Manifest, attempts: Attempts) -> None:
        project = self._project
        project.usage.check(self._run_id)
        if rounds_unattended(project, self._run_id) > self._options.rounds:
            raise stop_for_a_person(project, self._run_id, "Its work keeps being sent back.")
        assignment = self._assign(manifest, attempts)
        if assignment is None:
            return None
        self._say(
            f"{label(manifest)}: attempt {assignment.attempt} of {self._options.attempts}, log in {assignment.log}"
        )
        self._tried.add(attempts)
        before = self._folder.run()
        report, waiting = work(self._tree, assignment, self._options)
        if waiting:
            return self._say(waiting)
        if self._options.cancel.is_set() or self._has_asked() or self._folder.run().round != before.round:
            # This is neither a failure nor finished work. The step is tried again after the answer, or in the new
            # round.
            return None
        if report.problem is not None:
            # An executor that the budget cut short has not shown that the step can't be done.
            project.usage.check(self._run_id)
            return self._failed(manifest, attempts, report.problem)
        if last_words := report.summary.strip().splitlines()[-1:]:
            self._say(f"{label(manifest)}: the worker says: {last_words[0]:.160}")
        try:
            executor = self._options.worker_for(manifest.stage).executor
            summary = f"Left by the {executor.name} executor"
            project.artifacts.record_outputs(self._run_id, summary=summary, **place_of(manifest))
        except InvalidInput as error:
            return self._failed(manifest, attempts, str(error))
        attempts.set(WORKED)
        return self._commit_attempt(manifest, attempts)

    def _assign(self, manifest: Manifest, attempts: Attempts) -> Assignment | None:
        """Prepare an attempt. Return None if the drive was cancelled, or the worker has asked a question."""
        project, options, failures = self._project, self._options, self._failures[attempts]
        env, output_dir = project.steps.environment(manifest), Path(manifest.output_dir or "")
        output_dir.mkdir(parents=True, exist_ok=True)
        sandbox = self._tree.sandbox
        if sandbox:
            remove_links(output_dir)
        collect_outbox(project, manifest)  # A worker may have left records when its driver was killed.
        self._tree.require_intact()
        if self._failing_at_start is None:
            is_untried = not any(project.private_folder("attempts", run=self._run_id).rglob("*.log"))
            self._failing_at_start = preflight(self._tree, env, is_untried=is_untried) if self._will_build() else ""
        options.pause.wait(options.cancel)
        if options.cancel.is_set() or self._has_asked():
            return None
        if not attempts.exist:
            clear_recorded(project, manifest)
        stored = "\n".join(condition.report for condition in manifest.unmet or ())
        prompt = brief(manifest, failures[-1] if failures else stored)
        if self._failing_at_start and self._folder.run().round == 1:
            prompt += f"\n## Checks That Failed Before Any Work\n\n{self._failing_at_start}\n"
        worker = options.worker_for(manifest.stage)
        return Assignment(
            project=project.acting_as("agent"),
            manifest=manifest,
            prompt=prompt,
            output_dir=output_dir,
            log=attempts.new_log(),
            timeout=options.timeout,
            attempt=len(failures) + 1,
            model=worker.model,
            arguments=worker.arguments,
            env=env | worker_path(project),
            cancelled=options.cancel.is_set,
            sandbox=sandbox and sandbox.online().allowing("write", output_dir),
        )

    def _has_asked(self) -> bool:
        return any(gate.gate_type == "question" for gate in self._project.gates.pending(run=self._run_id))

    def _will_build(self) -> bool:
        stages = [self._folder.stage(stage) for stage in self._folder.run().stage_sequence]
        left = [stage.category for stage in stages if stage.status in ("pending", "running")]
        return any(self._project.config.stage_kind(stage) == "build" for stage in left)

    def _commit_attempt(self, manifest: Manifest, attempts: Attempts) -> None:
        """Commit the work before the gates run, so that they check the files as the hooks have left them."""
        run, own_message = self._folder.run(), Path(manifest.output_dir or "", MESSAGE_FILE)
        self._parents[attempts] = self._tree.head()
        try:
            self._tree.commit(run, commit_message(run, label(manifest), own_message))
        except CommitRefused as refusal:
            conditions = [one for gate in (manifest.gates or {}).get("exit", []) for one in gate.conditions]
            # A hook that runs the tests refuses tests that have to fail. Those are committed with the next step.
            if all(condition.type != "command-fails" for condition in conditions):
                attempts.set(WORKED, False)
                self._failed(manifest, attempts, str(refusal))

    def refused(self, manifest: Manifest, attempts: Attempts, problem: str) -> None:
        """Handle work that a gate refused. It counts as a failed attempt only if it was done in this drive."""
        attempts.set(WORKED, False)
        self._tree.take_back_commit(self._folder.run(), self._parents.pop(attempts, None))
        if attempts in self._tried:
            self._failed(manifest, attempts, problem)
        else:
            attempts.note(problem)

    def _failed(self, manifest: Manifest, attempts: Attempts, problem: str) -> None:
        failures = self._failures[attempts]
        failures.append(problem)
        attempts.note(problem)
        self._say(f"{label(manifest)}: failed. {' '.join(line.strip() for line in problem.splitlines()[:2])}")
        if len(failures) >= self._options.attempts:
            self.give_up(manifest, f"Step {manifest.step} could not be completed unattended", problem)

    def give_up(self, manifest: Manifest, gap: str, problem: str) -> NoReturn:
        self.recorded_gap = gap
        self._project.gaps.record(self._run_id, gap, severity="high", stage=manifest.stage, once=True)
        raise Stop("blocked", f"{gap}.\n{problem}")

    def _say(self, text: str) -> None:
        self._options.tell(self._run_id, text)


def label(manifest: Manifest) -> str:
    return "/".join(part for part in (manifest.stage, manifest.flavor, manifest.step) if part)


def place_of(manifest: Manifest) -> dict[str, Any]:
    return {"stage": manifest.stage, "flavor": manifest.flavor, "step": manifest.step_ref}
