"""What running a run's gate commands again shows."""

from kata.models.base import Model, StageName
from kata.models.run import CheckedCondition


class Recheck(CheckedCondition):
    """A gate command that was run again, and its step."""

    stage: StageName
    flavor: str
    step: str


class Verification(Model):
    """The commands that a run still passes."""

    run_id: str
    checks: list[Recheck]
    #: Where they ran.
    work_dir: str | None = None
