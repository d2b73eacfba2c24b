"""Give a run's steps to the worker, and keep count of the attempts that fail."""

from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from kata import Manifest
from kata_plugins.drive.attempts import Attempts
from kata_plugins.drive.brief import Brief, brief, grants_for, is_review
from kata_plugins.drive.conversation import Conversation
from kata_plugins.drive.launcher import worker_path
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.outputs import clear_recorded, describe_earlier_work
from kata_plugins.drive.preflight import preflight
from kata_plugins.drive.progress import has_asked
from kata_plugins.drive.results import Stop
from kata_plugins.drive.rounds import rounds_unattended, stop_for_a_person
from kata_plugins.drive.working import work
from kata_plugins.executors.api import Assignment, Grants, Resume
from kata_plugins.git.api import Tree, message_request
from kata_plugins.outbox.api import collect_outbox
from kata_plugins.overview.api import in_plain_words
from kata_plugins.sandbox.api import remove_links


class Attempter:
    """Makes the attempts at one run's steps during one drive."""

    def __init__(self, tree: Tree, run_id: str, options: DriveOptions) -> None:
        self._tree = tree
        self._project = tree.project
        self._run_id = run_id
        self._folder = tree.project.runs.folder(run_id)
        self._options = options
        self._failures = options.failures
        #: The steps that this drive has given to the executor.
        self._tried: set[Attempts] = set()
        #: What is wrong with each step's newest work.
        self._problems: dict[Attempts, str] = {}
        #: What the preflight found, once it has run.
        self._failing_at_start: str | None = None
        self.recorded_gap: str | None = None

    def attempt(self, manifest: Manifest, attempts: Attempts) -> bool:
        """Make one attempt, and return whether it left finished work."""
        project = self._project
        project.usage.check(self._run_id)
        if rounds_unattended(project, self._run_id) > self._options.rounds:
            raise stop_for_a_person(project, self._run_id, "Its work keeps being sent back.")
        if not self._make_ready(manifest, attempts):
            return False
        grants = grants_for(project, manifest)
        prompt = self._brief(manifest, attempts, grants)
        conversation = Conversation(attempts.folder, self._options.worker_for(manifest.stage), project.work_dir)
        # A review always starts fresh, so that it is not swayed by what it said before.
        resume = None if is_review(project, manifest) else conversation.resume(prompt)
        assignment = self._assign(manifest, attempts, prompt.whole, grants, resume)
        self.say_of(manifest, f"attempt {assignment.attempt} of {self._options.attempts}, log in {assignment.log}")
        self._tried.add(attempts)
        before = self._folder.run()
        report, waiting = work(self._tree, assignment, self._options, on_report=partial(conversation.note, prompt))
        if waiting:
            self._say(waiting)
            return False
        if (
            self._options.cancel.is_set()
            or has_asked(project, self._run_id)
            or self._folder.run().round != before.round
        ):
            return False  # This is no failure. The step is tried again after the answer, or in the new round.
        if report.problem is not None:
            # An executor that the budget cut short has not shown that the step can't be done.
            project.usage.check(self._run_id)
            self._failed(manifest, attempts, report.problem)
            return False
        if last_words := report.summary.strip().splitlines()[-1:]:
            self.say_of(manifest, f"the worker says: {last_words[0]:.160}")
        self._problems.pop(attempts, None)
        return True

    def is_refused(self, attempts: Attempts) -> bool:
        """Return whether this drive has seen the step's newest work fail. A hook's refusal leaves no event."""
        return attempts in self._problems

    def _make_ready(self, manifest: Manifest, attempts: Attempts) -> bool:
        """Prepare the folders, run the preflight and wait out any pause. Return whether to make the attempt."""
        project, options = self._project, self._options
        output_dir = Path(manifest.output_dir or "")
        output_dir.mkdir(parents=True, exist_ok=True)
        if self._tree.sandbox:
            remove_links(output_dir)
        collect_outbox(project, manifest)  # A worker may have left records when its driver was killed.
        self._tree.require_intact()
        if self._failing_at_start is None:
            is_untried = not any(project.private_folder("attempts", run=self._run_id).rglob("*.log"))
            self._failing_at_start = ""
            if self._will_build():
                self._failing_at_start = preflight(self._tree, self._run_id, is_untried=is_untried)
        options.wait_out_pause(project, self._run_id)
        if options.cancel.is_set() or has_asked(project, self._run_id):
            return False
        if not attempts.exist:
            clear_recorded(project, manifest)
        return True

    def _brief(self, manifest: Manifest, attempts: Attempts, grants: Grants) -> Brief:
        stored = "\n".join(condition.report for condition in manifest.unmet or ())
        feedback = self._problems.get(attempts, stored)
        notes = {}
        failing = self._failing_at_start or ""
        if failing not in f"{manifest.prompt}{feedback}" and self._folder.run().round == 1:
            notes["Checks That Failed Before Any Work"] = failing
        if attempts.exist:
            notes["Work That Is Already There"] = describe_earlier_work(self._project, manifest)
        if self._tree.branch and grants.edits:
            output_dir = Path(manifest.output_dir or "")
            notes["The Commit"] = message_request(self._project.work_dir, self._folder.run(), output_dir)
        return brief(manifest, grants, notes, feedback)

    def _assign(
        self, manifest: Manifest, attempts: Attempts, prompt: str, grants: Grants, resume: Resume | None
    ) -> Assignment:
        project, options, sandbox = self._project, self._options, self._tree.sandbox
        worker, output_dir = options.worker_for(manifest.stage), Path(manifest.output_dir or "")
        return Assignment(
            project=project.acting_as("agent"),
            manifest=manifest,
            prompt=prompt,
            output_dir=output_dir,
            log=attempts.new_log(),
            timeout=options.timeout,
            attempt=self._failures[attempts] + 1,
            model=worker.model,
            arguments=worker.arguments,
            env=project.steps.environment(manifest) | worker_path(project),
            cancelled=options.cancel.is_set,
            sandbox=sandbox and sandbox.online().allowing("write", output_dir),
            grants=grants,
            resume=resume,
        )

    def _will_build(self) -> bool:
        stages = [self._folder.stage(stage) for stage in self._folder.run().stage_sequence]
        left = [stage.category for stage in stages if stage.status in ("pending", "running")]
        return any(self._project.config.stage_kind(stage) == "build" for stage in left)

    def refused(self, manifest: Manifest, attempts: Attempts, problem: str) -> None:
        """Handle work that a hook or a gate refused. It is a failed attempt only if it was done in this drive."""
        if attempts in self._tried:
            self._failed(manifest, attempts, problem)
        else:
            attempts.note(self._project.store.masked(problem))
            self._problems[attempts] = problem

    def ask_again(self, manifest: Manifest, attempts: Attempts, request: str) -> None:
        """Have the worker go on with a step. This does not count as a failed attempt."""
        self._problems[attempts] = request
        cause = "".join(request.splitlines()[1:2]).strip("- ")
        self.say_of(manifest, f"sent back once. {cause}")

    def _failed(self, manifest: Manifest, attempts: Attempts, problem: str) -> None:
        self._failures[attempts] += 1
        self._problems[attempts] = problem
        attempts.note(self._project.store.masked(problem))
        self.say_of(manifest, f"failed. {' '.join(line.strip() for line in problem.splitlines()[:2])}")
        if self._failures[attempts] >= self._options.attempts:
            del self._failures[attempts]  # If a change has the run taken up again, it gets all its attempts.
            self.give_up(manifest, f"Step {manifest.step} could not be completed unattended", problem)

    def give_up(self, manifest: Manifest, gap: str, problem: str) -> NoReturn:
        """Record a gap for the cooldown to learn from, and stop the run."""
        self.recorded_gap = gap
        self._project.gaps.record(self._run_id, gap, severity="high", stage=manifest.stage, once=True)
        headline = in_plain_words(self._project.runs.state(self._run_id), gap)
        raise Stop("blocked", f"{headline}.\n{problem}")

    def say_of(self, manifest: Manifest, text: str) -> None:
        """Report progress on a step, and name the step if the run has several."""
        self._say(text if self._project.runs.state(self._run_id).is_one_step else f"{label(manifest)}: {text}")

    def _say(self, text: str) -> None:
        self._options.tell(self._run_id, text)


def label(manifest: Manifest) -> str:
    return "/".join(part for part in (manifest.stage, manifest.flavor, manifest.step) if part)


def place_of(manifest: Manifest) -> dict[str, Any]:
    return {"stage": manifest.stage, "flavor": manifest.flavor, "step": manifest.step_ref}
