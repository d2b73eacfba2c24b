"""Replay one task under one side of a trial, isolated from the task's solution and from the user's project."""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import Event
from typing import Any

from kata import GateChecked, KataError, Learning, Model, Project, Proposal, read_json
from kata_plugins.drive.api import DriveResult, drive_all, drive_options, runs_to_confine
from kata_plugins.sandbox.api import sandbox_of, sandbox_settings
from kata_plugins.trials.cache import digest
from kata_plugins.trials.history import History
from kata_plugins.trials.method_files import json_bytes, method_files, trusted_plugins, write_files
from kata_plugins.trials.sides import Side
from kata_plugins.trials.tasks import Task

#: Without a limit, a replay whose worker keeps asking would never end.
_MOST_HUMAN_GATES = 10
#: These gates mean that the driver gave up or the worker tampered with the run, so a replay never approves them.
_FINAL_GATES = ("rounds", "method-edited", "state-edited")
_QUOTED_CHARACTERS = 1500


class Replayed(Model):
    """The result of a replay. Only the hidden tests decide `passed`, however the run itself ended."""

    __keeps_null__ = ("tokens", "cost")

    passed: bool
    run_status: str
    human_gates: int
    seconds: float
    tokens: int | None
    cost: float | None
    steps: list[str]
    #: The end of the hidden tests' output, if they failed.
    output: str = ""
    sandboxed: bool = False


@dataclass(frozen=True)
class Replayer:
    project: Project
    history: History
    #: `flags` are the driver's, and `kata` has the bet's `kata` or `stages`.
    flags: Mapping[str, Any]
    kata: Mapping[str, Any]
    is_sandboxed: bool

    def key(self, side: Side, task: Task) -> str:
        """Return a key that is equal for two replays exactly when they are the same experiment."""
        flags = {name: value for name, value in {**self.flags, **side.worker}.items() if name != "max_wait"}
        change = side.change.replace(based_on={}, attached=None)
        learnings = sorted(learning.content for learning in self.learnings(task))
        method = (self._version, learnings, change, flags, self.kata, self.is_sandboxed, side.opponent)
        return digest(method, task.base, task.commit, task.statement)

    @cached_property
    def _version(self) -> str:
        plugins = [sha256(content).hexdigest() for content in self._plugin_sources.values()]
        return digest(self.project.method.version(), plugins)

    def prepare(self) -> None:
        """Raise if no replay could be made. A trial calls this before its first replay."""

    def limits(self) -> dict[str, Any]:
        """Return the sandbox settings that keep a worker from reading the project or another replay."""
        if not self.is_sandboxed:
            return {"sandbox": False}
        hidden = dict.fromkeys(map(str, self.history.places_with_answers()), "hide")
        return {
            "sandbox": True,
            "sandboxPaths": hidden | {sys.prefix: "read"} | sandbox_settings(self.project)["sandboxPaths"],
        }

    def replay(
        self,
        side: Side,
        task: Task,
        budget: Mapping[str, Any],
        spend: Callable[[int | None, float | None], None],
        cancel: Event,
    ) -> Replayed:
        """Replay the task. Raise a `KataError` if the environment is at fault.

        `spend` is called with the tokens and cost even then. Setting `cancel` stops the replay.
        """
        with self.history.copy_at(task.base) as top:
            copy = self._project_in(top / self.history.prefix, side, task)
            cycle = copy.cycles.new(reserve=0, **budget)
            copy.cycles.add_bet(cycle.id, task.statement, appetite=100, **self.kata)
            run_id = copy.cycles.start(cycle.id).runs[0].run_id
            started = time.monotonic()
            try:
                result, human_gates = self._drive(copy, run_id, side, cancel)
            finally:
                seconds, spent = time.monotonic() - started, copy.cycles.status(cycle.id).status
                spend(spent.tokens_used, spent.cost_used)
            steps = [event.step for event in copy.runs.events(run_id) if isinstance(event, GateChecked) and event.step]
            sandbox = sandbox_of(copy, run_id)
            self.history.check_out_tests(top, task)
            tests = self.history.run_tests(top, sandbox)
        return Replayed(
            passed=tests.exit_code == 0,
            run_status=result.status,
            human_gates=human_gates,
            seconds=round(seconds, 2),
            tokens=spent.tokens_used if spent.usage_recorded else None,
            cost=spent.cost_used,
            sandboxed=self.is_sandboxed,
            steps=list(dict.fromkeys(steps)),
            output="" if tests.exit_code == 0 else tests.output_tail[-_QUOTED_CHARACTERS:],
        )

    def _drive(self, copy: Project, run_id: str, side: Side, cancel: Event) -> tuple[DriveResult, int]:
        """Drive the run, approving in place of a person. Return how it ended, and the number of those approvals."""
        human_gates = 0
        while True:
            options = drive_options(copy, **{**self.flags, **side.worker}, in_place=True, cancel=cancel)
            runs_to_confine(copy, [run_id], options)
            [result] = drive_all(copy.acting_as("driver"), [run_id], options)
            gates = copy.gates.pending(run=run_id)
            waits_for_nobody = result.status == "waiting" and not gates and not result.for_human
            if result.status in ("error", "busy") or waits_for_nobody:
                raise KataError(result.message, code="environment")
            is_final = any(gate.gate_type in _FINAL_GATES for gate in gates) or human_gates >= _MOST_HUMAN_GATES
            if result.status != "waiting" or not gates or is_final:
                return result, human_gates
            for gate in gates:
                copy.gates.approve(gate.gate_id, run=run_id)
            human_gates += len(gates)

    def _project_in(self, folder: Path, side: Side, task: Task) -> Project:
        config = json_bytes(read_json(self.project.kata_dir / "config.json"))
        write_files(folder / ".kata", method_files(self.project, self.learnings(task)) | {"config.json": config})
        copy = Project(folder, plugins=self._own_plugins)
        given = {learning.id for learning in self.learnings(task)}
        change = side.change.replace(based_on={}, archive=[one for one in side.change.archive if one in given])
        if change.files or change.config or change.learnings or change.archive:
            facts = {"description": "A candidate", "rationale": "On trial", "priority": "low", "source": "trial"}
            copy.method.apply(copy.proposals.add(Proposal.build(change=change, **facts)).id)
        # This comes last, so that no candidate can loosen the sandbox.
        disabled = [*copy.config.plugins.disabled, "kata-notify"]
        copy.configure({"execution": self.limits(), "plugins": {"disabled": disabled}})
        return copy

    def learnings(self, task: Task) -> list[Learning]:
        """Return the project's learnings, except those drawn from the task's own cycle or run."""
        changes = [change for change in self.project.method.log() if task.cycle_id and change.cycle_id == task.cycle_id]
        applied = {Path(name).stem for change in changes for name in change.files}
        kept = []
        for learning in self.project.knowledge.query():
            sources = {learning.cycle_id, *(observation.pipeline_id for observation in learning.evidence)} - {None}
            if learning.id not in applied and sources.isdisjoint([task.cycle_id, task.run_id]):
                kept.append(learning)
        return kept

    @cached_property
    def _plugin_sources(self) -> dict[Path, bytes]:
        return trusted_plugins(self.project)

    @cached_property
    def _own_plugins(self) -> dict[str, object]:
        """Load the project's trusted plugin files. Trust depends on a file's path, so a copy of one would not run."""
        plugins: dict[str, object] = {}
        for file, content in self._plugin_sources.items():
            if spec := spec_from_file_location(f"kata_trial_{file.stem}", file):
                plugins[file.stem] = module = sys.modules[spec.name] = module_from_spec(spec)
                exec(compile(content, file, "exec"), vars(module))  # These are exactly the bytes that were trusted.
        return plugins
