"""A schema check that would never end is unmet."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cli import gate
from support.trial import Trial, work


@pytest.mark.parametrize(
    ("schema", "timeout", "cause"),
    [
        ({"properties": {"title": {"pattern": r"^(\w+\s?)*$"}}}, 2, "stopped at its time limit of 2 s"),
        ({"$ref": "#"}, 60, "the check failed"),
    ],
)
def test_an_endless_check_is_unmet_even_in_a_thread(kata, schema, timeout, cause):
    condition = {"type": "schema-valid", "artifactName": "data", "schema": schema, "timeout": timeout}
    run = Trial(kata, work(exit=gate(condition)))
    run.record("data.json", {"title": "a" * 69 + "!"})
    with ThreadPoolExecutor() as pool:
        [unmet] = pool.submit(run.refused, "step complete").result()["unmet"]
    assert cause in unmet["detail"]
