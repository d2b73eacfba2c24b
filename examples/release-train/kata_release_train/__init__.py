"""The `release-train` methodology: plan a release, deploy it, then observe it in use."""

from collections.abc import Iterator
from pathlib import Path

from kata import Methodology, hookimpl


@hookimpl
def kata_methodologies() -> Iterator[Methodology]:
    yield Methodology(
        name="release-train",
        # Its `config.json` adds the `deploy` and `observe` stages, and names the default flavors.
        path=Path(__file__).parent / "method",
        description="Plan a release, deploy it, then observe it in use.",
        default_kata="release",
    )
