"""`method trial --fleet`: have the fleet's workers make the replays, each with an ordinary `Replayer`."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from threading import Event
from typing import Any

from kata import KataError, MethodChange, to_json
from kata_plugins.drive.api import require_sandbox
from kata_plugins.execution.api import execution_of
from kata_plugins.fleet.connection import Connection
from kata_plugins.fleet.context import method_context
from kata_plugins.fleet.job import Job
from kata_plugins.fleet.parcels import Parcel, WorktreeState
from kata_plugins.trials.api import History, Replayed, Replayer, Side, Task, json_bytes

_REQUEST = "replay.json"


@dataclass(frozen=True)
class FleetReplayer(Replayer):
    """Sends each replay to a worker. A job is named after its key, so a repeated trial finds it after a kill."""

    connection: Connection

    def prepare(self) -> None:
        self.connection.require_ready(needs_a_worker=not self.connection.server.jobs())

    def replay(
        self,
        side: Side,
        task: Task,
        budget: Mapping[str, Any],
        spend: Callable[[int | None, float | None], None],
        cancel: Event,
    ) -> Replayed:
        job = f"{self.connection.prefix}-replay-{self.key(side, task)}"
        if self.connection.was_cancelled():
            raise KataError("The trial was cancelled.", code="cancelled")
        if not self._is_under_way(job):
            self._start(job, side, task, budget)
        while not cancel.wait(1):
            with self.connection.tolerating_outages():
                if self.connection.state(job).status in ("ended", "unknown"):
                    break
        if cancel.is_set():
            raise KataError("The trial was interrupted. The fleet goes on.")
        with suppress(KataError):
            self.connection.remote.delete(job)
        answer = self.connection.server.result(job)
        spend(*answer["spent"])
        if "fault" in answer:
            raise KataError(answer["fault"], code="environment")
        return Replayed.model_validate(answer["replayed"])

    def _is_under_way(self, job: str) -> bool:
        """Return whether the job is queued, is running, or has ended with a usable result."""
        status = self.connection.server.state(job).status
        if status == "ended":
            with suppress(KataError):
                return bool(
                    self.connection.server.result(job).get("replayed", {}).get("runStatus") not in (None, "over-budget")
                )
        return status in ("queued", "held")

    def _start(self, job: str, side: Side, task: Task, budget: Mapping[str, Any]) -> None:
        request = {"change": side.change, "model": side.worker.get("model"), "task": task, "kata": self.kata}
        request |= {"budget": budget, "sandbox": self.flags["sandbox"]}
        context = method_context(self.project, self.learnings(task)) | {_REQUEST: json_bytes(request)}
        commit = self.connection.remote.wrap(Parcel(WorktreeState(task.commit), context=context), [task.base])
        self.connection.remote.push(job, commit, after=None)
        self.connection.server.start(
            job,
            f"{task.id}, {side.name}",
            commit=commit,
            target=task.base,
            settings={name: self.flags[name] for name in ("attempts", "rounds", "timeout")},
        )


def replay_here(job: Job) -> dict[str, Any]:
    """Make a replay on this worker. The result is small, so it goes back through the server and not through git."""
    job.remote.fetch(job.id)
    context = job.remote.read(job.order["commit"]).context
    request = json.loads(context.pop(_REQUEST))
    spent: list[int | float | None] = [None, None]

    def spend(tokens: int | None, cost: float | None) -> None:
        spent[:] = tokens, cost

    job.say(f"Replaying task {request['task']['id']}.")
    try:
        project = job.slot.open(context, job.order["target"])
        is_sandboxed = request["sandbox"] or execution_of(project.config).sandbox
        if is_sandboxed:
            require_sandbox(job.drive_options(project))
        flags = job.drive_flags | {"pause": job.pause}
        replayer = Replayer(project, History(project, job.slot.own.work_dir), flags, request["kata"], is_sandboxed)
        worker = {"model": request["model"]} if request["model"] else {}
        side = Side("", MethodChange.build(**request["change"]), worker)
        replayed = replayer.replay(side, Task.build(**request["task"]), request["budget"], spend, job.cancel)
    except KataError as error:
        return {"spent": spent, "fault": f"On {job.worker}: {error.message}"[:20_000]}
    return {"spent": spent, "replayed": to_json(replayed)}
