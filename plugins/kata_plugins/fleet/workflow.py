"""The fleet's only workflow has a worker do a job, and gives it to another if the heartbeats stop."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

JOB = "kata-job"
_SILENCE = timedelta(seconds=15)
_RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(seconds=5))


@workflow.defn(name=JOB, sandboxed=False)
class Job:
    @workflow.run
    async def run(self, order: dict[str, Any]) -> Any:
        return await workflow.execute_activity(
            JOB, order, start_to_close_timeout=timedelta(days=365), heartbeat_timeout=_SILENCE, retry_policy=_RETRIES
        )
