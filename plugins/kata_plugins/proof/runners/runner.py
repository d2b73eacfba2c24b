"""What kata needs to know about one kind of test program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kata_plugins.proof.results import Case


@dataclass(frozen=True)
class SuiteRequest:
    """One run of a test command, as a runner sees it."""

    #: Where the command runs.
    folder: Path
    #: An empty folder for this runner alone, outside the project. The command can write there, also in a sandbox.
    reports: Path
    #: The command's environment, with what earlier runners added.
    env: Mapping[str, str]
    #: The earlier cases, or the files from `folder`, to limit the run to. None asks for every test.
    only: Sequence[Case | str] | None = None
    #: What earlier runners read. It is empty until the command has ended.
    reported: Sequence[Case] = ()


@dataclass(frozen=True)
class SuiteReport:
    """What one runner reported."""

    #: Kata masks and shortens the messages, takes the folder's path out of the ids, and numbers ids that repeat.
    cases: Sequence[Case]
    #: True if the runner began and did not report its end.
    ended_early: bool = False


class Runner:
    """Switches on a test program's reporter from outside, and reads the report. It is used for every command."""

    #: Letters, digits and hyphens. No other runner may have it.
    name: str

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        """Return the environment variables that make the program report. Write only in `request.reports`."""
        return {}

    def read(self, request: SuiteRequest) -> SuiteReport | None:
        """Return the results once the command has ended, or None if it did not start this program."""
        raise NotImplementedError
