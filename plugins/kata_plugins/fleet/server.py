"""Call the Temporal server from ordinary threads."""

import asyncio
import os
import time
from collections.abc import Coroutine
from datetime import timedelta
from hashlib import sha256
from pathlib import Path
from threading import Thread
from typing import Any, Literal, NamedTuple, TypeVar

from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from kata import KataError, __version__
from kata_plugins.fleet.workflow import JOB
from kata_plugins.git.api import Git

T = TypeVar("T")

_SECONDS_TO_ANSWER = 10
#: A worker asks for work at least once a minute.
_SECONDS_TO_COUNT_A_WORKER = 75
_SECRET_VARIABLES = ("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_", "TEMPORAL_GRPC_META_")


class JobState(NamedTuple):
    status: Literal["unknown", "queued", "held", "ended"]
    worker: str | None = None
    title: str = ""


def queue_of(folder: Path) -> str:
    """Return the task queue's name. It comes from the first commit and the project's folder, so all clones agree."""
    git = Git(folder)
    facts = git.ask("rev-parse", "--is-shallow-repository", "--show-prefix", "HEAD")
    if facts is None:
        raise KataError(f"A fleet needs a git repository with a commit, and {folder} has none.", code="git")
    is_shallow, prefix, _ = facts.split("\n")
    if is_shallow == "true":
        raise KataError("A fleet needs the whole history.", "Run `git fetch --unshallow`.", code="git")
    first = git.run("rev-list", "--first-parent", "--max-parents=0", "HEAD")
    return f"kata-{sha256(os.fsencode(first + prefix)).hexdigest()[:12]}"


class Server:
    """A client of the server. Each method raises a `KataError` of code `no-server` if it gets no answer."""

    def __init__(self, address: str | None, folder: Path) -> None:
        self.queue = queue_of(folder)
        try:
            settings = ClientConfig.load_client_connect_config()
        except (RuntimeError, ValueError) as error:
            raise KataError(f"Temporal's settings can't be read: {error}", code="no-server") from None
        self.address = address or settings.get("target_host") or ""
        if not self.address:
            raise KataError("No Temporal server is named.", "Give --address or TEMPORAL_ADDRESS.", code="no-server")
        for name in [name for name in os.environ if name.startswith(_SECRET_VARIABLES)]:
            del os.environ[name]  # Agents and gate commands would inherit it.
        settings["target_host"] = self.address
        self.loop = asyncio.new_event_loop()
        Thread(target=self.loop.run_forever, daemon=True).start()
        self.client = self._call(Client.connect(**settings))
        self._call(
            self.client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=self.client.namespace))
        )

    def _call(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, _SECONDS_TO_ANSWER), self.loop).result()
        except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
            cause = "connection refused" if "ConnectionRefused" in str(error) else str(error)[:300] or "no answer"
            hint = "Check the address. To start one for development: temporal server start-dev --db-filename kata.db"
            problem = f"The Temporal server at {self.address} can't be used: {cause.rstrip('.')}."
            raise KataError(problem, hint, code="no-server") from None

    def start(self, job: str, title: str, **order: object) -> None:
        order |= {"job": job, "version": __version__}
        # A disconnected worker may be handed the workflow's own task, so that task has a short time limit.
        options: dict[str, Any] = {"memo": {"title": title}, "task_timeout": timedelta(seconds=5)}
        self._call(self.client.start_workflow(JOB, order, id=job, task_queue=self.queue, **options))

    def state(self, job: str) -> JobState:
        return self._call(self._state(job))

    async def _state(self, job: str) -> JobState:
        try:
            found = await self.client.get_workflow_handle(job).describe()
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return JobState("unknown")
            raise
        title = await found.memo_value("title", "")
        if found.status != WorkflowExecutionStatus.RUNNING:
            return JobState("ended", title=title)
        for activity in found.raw_description.pending_activities:
            if activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED:
                return JobState("held", activity.last_worker_identity, title)
        return JobState("queued", title=title)

    def result(self, job: str) -> Any:
        """Return the result of a job that has ended. If it failed, raise a `KataError` of code `job-failed`."""
        try:
            return self._call(self.client.get_workflow_handle(job).result())
        except WorkflowFailureError as failure:
            cause = failure.cause
            while cause.__cause__:
                cause = cause.__cause__
            raise KataError(f"The fleet gave up on it: {getattr(cause, 'message', cause)}", code="job-failed") from None

    def cancel(self, job: str) -> None:
        """Cancel a job. Its worker finds out at its next heartbeat."""
        if self.state(job).status in ("queued", "held"):
            self._call(self.client.get_workflow_handle(job).terminate("Cancelled by kata"))

    def jobs(self) -> list[str]:
        """Return the ids of this repository's running jobs. The server's list may lag a little."""

        async def listed() -> list[str]:
            query = f"TaskQueue = '{self.queue}' AND ExecutionStatus = 'Running'"
            return [found.id async for found in self.client.list_workflows(query)]

        return self._call(listed())

    def workers(self) -> list[str]:
        """Return the names of the connected workers. One that has died stays in the list for about a minute."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        pollers = self._call(self.client.workflow_service.describe_task_queue(request)).pollers
        since = time.time() - _SECONDS_TO_COUNT_A_WORKER
        return sorted(poller.identity for poller in pollers if poller.last_access_time.seconds > since)
