"""Who does a step's work, and what they say of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field, field_validator

from kata.masking import mask_secrets
from kata.models.base import Count, Model
from kata.models.usage import Cost


class WorkReport(Model):
    """What an executor says of an attempt. It is never taken as proof that the step is done."""

    # What was spent must be recorded however much the worker said.
    __limits_sizes__ = False

    #: Why the attempt failed; None if, as far as the executor can tell, it did not.
    problem: str | None = None
    #: True when the environment is at fault, as with a missing program, a refused key or an outage.
    fatal: bool = False
    #: At a rate limit or a usage cap: the seconds until it is reset, or 0 if that is not known.
    retry_after: float | None = Field(default=None, ge=0)
    #: What the worker was not permitted to do. They matter only if the work then falls short.
    denials: list[str] | None = None
    #: The worker's last words.
    summary: str = ""
    #: Leave these unset when they are unknown, or already recorded through `project.usage`.
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: Cost | None = None

    @field_validator("problem", "summary")
    @classmethod
    def _without_secrets(cls, text: str | None) -> str | None:
        return text and mask_secrets(text)


@dataclass(frozen=True)
class Executor:
    """A named worker for the driver."""

    name: str
    #: Makes one attempt. It is given an `Assignment`.
    run: Callable[[Any], WorkReport]
    description: str = ""
    #: Whether it keeps the worker within `Assignment.sandbox`. If not, a sandboxed drive refuses it.
    supports_sandbox: bool = False


@dataclass(frozen=True)
class Scheduler:
    """Decides where a drive's runs are driven, and how many at once."""

    slots: int
    #: Is called in a thread of its own with a run's id, and a function that drives that run on this machine.
    #: It returns when the run can go no further, and may raise a `KataError`.
    drive: Callable[[str, Callable[[], None]], None]
    #: Is called first. What it raises stops the whole drive.
    start: Callable[[], None] = lambda: None
