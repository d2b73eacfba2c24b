"""`kata fleet worker`: take jobs from the server, a few at a time, until it is stopped."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from socket import gethostname
from threading import Event
from typing import Any
from zlib import crc32

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from kata import KataError, Project, __version__
from kata_plugins.drive.api import Pause
from kata_plugins.fleet import workflow
from kata_plugins.fleet.job import Job
from kata_plugins.fleet.parcels import JobRevoked, Remote
from kata_plugins.fleet.replays import replay_here
from kata_plugins.fleet.server import Server
from kata_plugins.fleet.slots import Slot
from kata_plugins.fleet.worker_run import WorkerRun
from kata_plugins.git.api import NO_HOOKS, Git
from kata_plugins.processes.api import interrupt_when

_HEARTBEAT = timedelta(seconds=2)


class FleetWorker:
    def __init__(
        self,
        own: Project,
        remote: Remote,
        jobs: int,
        flags: Mapping[str, Any],
        settings: Mapping[str, Any],
        say: Callable[[str], None],
    ) -> None:
        """`flags` choose the program, and `settings` are keys of `execution`."""
        self.name = f"{gethostname()}/{own.work_dir.name}/{os.getpid()}"
        clone = f"{crc32(os.fsencode(own.work_dir)):08x}"
        self._home = user_state_path("kata", appauthor=False).resolve() / "fleet"
        self._lock = FileLock(self._home / f"{clone}.lock")
        self._free = [Slot(own, self._home / f"{clone}-slot{number}", settings) for number in range(jobs, 0, -1)]
        self._threads = ThreadPoolExecutor(jobs)
        self._remote = remote
        self._flags = flags
        self._say = say
        self._pause = Pause()
        self._stop = Event()

    def serve(self, server: Server) -> None:
        """Take jobs until Ctrl-C.

        Raise if the executor can't work, since this worker would otherwise fail every job.
        """
        self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise KataError("A worker already runs in this clone.", "Give that one more --jobs.") from None
        # Temporal would otherwise print a traceback for each job that is given back.
        logging.getLogger("temporalio").setLevel(logging.ERROR)
        serving = asyncio.run_coroutine_threadsafe(self._serve(server), server.loop)
        with suppress(KeyboardInterrupt):
            serving.result()
        self._stop.set()
        serving.result()
        if self._pause.fault:
            raise KataError(f"The worker has stopped. {self._pause.fault}", code="environment")

    async def _serve(self, server: Server) -> None:
        async with Worker(
            server.client,
            task_queue=server.queue,
            identity=self.name,
            workflows=[workflow.Job],
            activities=[self._take],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=len(self._free),
            max_heartbeat_throttle_interval=_HEARTBEAT,
            # With no cache, a job never waits for the worker that last had it, which may be dead.
            max_cached_workflows=0,
            disable_eager_activity_execution=True,
        ):
            self._say(f"{self.name} takes up to {len(self._free)} job(s) at once, from {server.address}.")
            while not self._stop.is_set():
                await asyncio.sleep(0.1)

    @activity.defn(name=workflow.JOB)
    async def _take(self, order: dict[str, Any]) -> Any:
        if order.get("version") != __version__:
            versions = f"{self.name} runs kata {__version__}, and the coordinator {order.get('version')}."
            self._say(versions)
            raise ApplicationError(f"{versions} Install the same on both.", non_retryable=True)
        if self._pause.fault or self._stop.is_set():
            raise ApplicationError(f"{self.name} is stopping.")
        slot, attempt = self._free.pop(), activity.info().attempt
        job = Job(order, attempt, self.name, slot, self._remote, self._flags, self._pause, self._say)
        doing = asyncio.get_running_loop().run_in_executor(self._threads, self._do, job)
        try:
            while not doing.done():
                try:
                    activity.heartbeat()
                    await asyncio.wait([doing], timeout=_HEARTBEAT.total_seconds())
                except asyncio.CancelledError:
                    job.cancel.set()
            return doing.result()
        finally:
            self._free.append(slot)
            if self._pause.fault:
                self._stop.set()

    def _do(self, job: Job) -> Any:
        """Do one job. If this raises, the server hands the job to another worker."""
        result = None
        try:
            with interrupt_when(job.cancel.is_set):
                if "run" in job.order:
                    WorkerRun(job).make()
                else:
                    result = replay_here(job)
        except JobRevoked:
            self._say(f"Job {job.id} was cancelled, or another worker has it now.")
            return None
        except (KataError, KeyboardInterrupt) as error:
            self._say(f"Job {job.id} was given back. {error}")
            raise ApplicationError(f"{self.name} gave it back. {error}") from None
        finally:
            job.slot.clear()
            # This ref lets the next fetch skip the commits that this one brought.
            Git(job.slot.own.work_dir).ask(*NO_HOOKS, "update-ref", "refs/kata/fleet-target", job.order["target"])
        if job.cancel.is_set():
            raise ApplicationError(f"{self.name} was stopped.")
        return result
