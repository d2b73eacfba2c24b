"""The `shape-up` methodology: research, shape a pitch, build against the tests, review."""

from collections.abc import Iterator
from pathlib import Path

from kata import Methodology, hookimpl


@hookimpl
def kata_methodologies() -> Iterator[Methodology]:
    yield Methodology(
        name="shape-up",
        path=Path(__file__).parent / "method",
        description="Research, shape a pitch, build against the tests, review.",
        default_flavors={"research": "survey", "plan": "pitch", "build": "implement", "review": "code-review"},
        default_kata="full-feature",
        first_base=Path(__file__).parent / "method-0.1.0.tar.gz",
    )
