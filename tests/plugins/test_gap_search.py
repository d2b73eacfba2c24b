"""How often the search finds another wording of a gap. The pairs are model-labelled, and written for this test."""

from kata_plugins.gaps.search import matches

PAIRS = [
    ("No step checks database migrations", "The migration was never run against a real schema"),
    ("No load test for the search endpoint", "We don't know how search behaves under heavy traffic"),
    ("No unit tests for the search parser", "Query parsing has no test coverage"),
    ("The review does not look at accessibility", "Nobody checked the page with a screen reader"),
    ("No way to test with real hardware", "Could only try it on the simulator, not a device"),
    ("Nobody checks that mail is delivered", "Email delivery is unverified"),
    ("The changelog is not updated by any step", "Release notes and changelog were forgotten again"),
    ("Staging credentials are missing", "Could not log in to staging"),
    ("Integration tests are flaky", "A test in the integration suite fails at random"),
    ("No Windows machine to test on", "Path handling on Windows is untested"),
    ("API docs are out of date", "The documentation of the API describes removed endpoints"),
    ("No security review of new dependencies", "Added a dependency without auditing it"),
    ("The plan has no rollback", "There is no way to undo the deploy if it fails"),
    ("Export drops the last row", "CSV exports are one row short"),
    ("Import crashes on an empty file", "A zero-byte file makes the importer throw"),
    ("Dates are shown in the wrong time zone", "Timestamps are displayed in UTC, not local time"),
    ("The bet has no acceptance criteria", "Unclear what counts as done for this bet"),
    ("Lint is not run before review", "The reviewer found linting errors that build should catch"),
    ("No test data that resembles production", "Fixtures are far smaller than production data"),
    ("Translations are not checked", "New strings exist only in English"),
]


def test_most_rewordings_are_found_among_the_top_three():
    earlier, later = zip(*PAIRS, strict=True)
    found = sum(number in best[:3] for number, best in enumerate(matches(later, earlier, shared_words=1)))
    assert found >= 14
