"""Read from a run's record what its change is shown to do. The plugin `kata-run-proof` stores that in a verdict."""

from collections.abc import Iterable

from kata import CheckedCondition, Model, RunFolder

#: The type of the verdict on a run's change as a whole.
PROOF = "proof"
#: The artifact that says why a change has no test.
NO_TEST = "no-test"
_TESTS_NAMED = 5
_LABELS = {
    "proving": "Proving",
    "changed": "Changed",
    "alreadyFailing": "Already failing, and not held against it",
    "flaky": "Flaky, and not held against it",
    "passEitherWay": "Passing without the change too",
}


class RunProof(Model):
    """What a run's change is shown to do, with the keys of `kata check --json`."""

    proof: str
    summary: str
    tests: dict[str, list[str]] = {}
    notes: list[str] = []
    #: False for a project with no test files, which is never asked for a test.
    has_tests: bool = True
    #: The reason that was given for adding no test.
    no_test: str | None = None

    @property
    def needs_a_person(self) -> bool:
        """Whether only a person may land this change."""
        return self.proof in ("unproven", "tests-changed")

    def lines(self) -> list[str]:
        """Return the verdict, then the tests that bear on it, then whatever else a person should know."""
        lines = [f"Proof: {self.proof}. {self.summary}"]
        for key, label in _LABELS.items():
            if ids := self.tests.get(key):
                more = ", and more" if len(ids) > _TESTS_NAMED else ""
                lines.append(f"{label}: {', '.join(ids[:_TESTS_NAMED])}{more}.")
        return [*lines, *self.notes, *([f"Why it has no test: {self.no_test}"] if self.no_test else [])]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def proof_in(verdicts: Iterable[CheckedCondition]) -> RunProof | None:
    """Return the proof of the last of these verdicts that has one."""
    stored = [one.facts["proof"] for one in verdicts if one.facts and isinstance(one.facts.get("proof"), dict)]
    return RunProof.model_validate(stored[-1]) if stored else None


def proof_of(folder: RunFolder) -> RunProof | None:
    """Return the newest proof that the run stands on, or None if its test command has not been judged in git."""
    return proof_in(verdict for check in folder.checks() for verdict in check.conditions)
