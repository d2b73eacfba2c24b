"""Search for better prompts with gepa, on the learning set alone. Kata scores them, and an executor writes them."""

from collections.abc import Mapping, Sequence
from typing import Any

from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, TrackingConfig, optimize_anything

from kata import Blocked, KataError, MethodChange
from kata_plugins.drive.api import drive_options
from kata_plugins.trials.cache import digest
from kata_plugins.trials.method_copy import MethodCopy, have_agent_edit
from kata_plugins.trials.runner import Runner
from kata_plugins.trials.sides import PRESENT, Side
from kata_plugins.trials.tasks import Task

Prompts = dict[str, str]
_PROBLEM = """\
Improve the prompts, so that fewer tasks fail

Workers who were given these prompts failed the tasks below. Edit only files in `prompts/`. Give advice that would help
with other tasks too, and not these tasks' answers."""
_LONGEST_STATEMENT = 2000


class Search:
    def __init__(self, runner: Runner, proposer: Mapping[str, Any]) -> None:
        """The entries of `proposer` replace the driver's flags of the same names."""
        self._runner = runner
        self._project = runner.replayer.project
        self._flags = {**runner.replayer.flags, **proposer}
        self._present = {
            name: text for name, text in self._project.method.texts().items() if name.startswith("prompts/")
        }
        self._proposals = 0
        #: Gepa goes on past a proposer's error, which here has to end the search.
        self._error: KataError | None = None

    def winner(self, learning: list[Task], rounds: int) -> Side | None:
        """Return the best prompts, or None if none beat the present ones.

        Chance makes winners, so a trial must confirm it.
        """
        config = GEPAConfig(
            # With no `run_dir`, gepa neither writes nor loads its pickled state.
            engine=EngineConfig(run_dir=None, max_candidate_proposals=rounds, parallel=False),
            reflection=ReflectionConfig(
                reflection_lm=None,
                custom_candidate_proposer=self._propose,
                module_selector="all",
                skip_perfect_score=True,
                perfect_score=1,
            ),
            tracking=TrackingConfig(logger=self),
            stop_callbacks=lambda _: self._error is not None,
        )
        best = optimize_anything(
            self._present, batch_evaluator=self._score, dataset=learning, config=config
        ).best_candidate
        if self._error:
            raise self._error
        side = self._side(best) if isinstance(best, dict) else PRESENT
        return None if side is PRESENT else side

    def log(self, message: str) -> None:
        """Discard gepa's log, which holds whole prompts. The runner reports the progress."""

    def _side(self, prompts: Prompts) -> Side:
        changed: dict[str, str | None] = {name: text for name, text in prompts.items() if text != self._present[name]}
        return Side(f"prompts {digest(changed)[:8]}", MethodChange(files=changed)) if changed else PRESENT

    def _score(self, pairs: Sequence[tuple[Prompts, Task]]) -> list[tuple[float, dict[str, str]]]:
        scores = []
        replays = [(self._side(prompts), task) for prompts, task in pairs]
        for (_, task), result in zip(replays, self._runner.results(replays), strict=True):
            failure = {}
            if result and not result.passed:
                task_text = f"## Task\n\n{task.statement[:_LONGEST_STATEMENT]}"
                failure["failure"] = (
                    f"{task_text}\n\nIts steps: {', '.join(result.steps)}\n\nIts tests then said:\n\n{result.output}"
                )
            scores.append((float(bool(result and result.passed)), failure))
        return scores

    def _propose(
        self,
        candidate: Prompts,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> Prompts:
        failures = list(
            dict.fromkeys(one["failure"] for notes in reflective_dataset.values() for one in notes if "failure" in one)
        )
        self._proposals += 1
        key = digest("proposed", self._proposals, candidate, failures, self._flags)
        prompts: Prompts | None = self._runner.cache.get(key)
        if prompts is None:
            try:
                prompts = self._ask_proposer(candidate, failures)
                self._runner.cache.put(key, prompts)
            except KataError as error:
                self._runner.say(error.message)
                has_only_given_up = isinstance(error, Blocked) and error.code == "drive-stopped"
                self._error = None if has_only_given_up else error
        return prompts or candidate

    def _ask_proposer(self, candidate: Prompts, failures: list[str]) -> Prompts:
        runner = self._runner
        runner.budget.take_run()
        runner.say(f"Asking for better prompts, from {len(failures)} failure(s).")
        copy, options = MethodCopy(self._project, candidate), drive_options(self._project, **self._flags)
        change, spent = have_agent_edit(copy, "\n\n".join([_PROBLEM, *failures]), options, runner.replayer.limits())
        runner.budget.spend(spent.tokens_used, spent.cost_used)
        return {name: change.files.get(name) or text for name, text in self._present.items()}
