import pytest

from support.suites import needs, outcomes, run

GO = {
    "go.mod": "module example.invalid/shop\n\ngo 1.20\n",
    "fees/fees_test.go": """
        package fees
        import "testing"
        func TestWrong(t *testing.T) { t.Run("a case", func(t *testing.T) { t.Errorf("got %d", 3) }) }
        func TestSkipped(t *testing.T) { t.Skip("later") }
    """,
    "fees/more_test.go": 'package fees\nimport "testing"\nfunc TestRight(t *testing.T) {}\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """
        pub mod fees;
        /// ```
        /// assert_eq!(shop::one(), 1);
        /// ```
        /// ```
        /// assert_eq!(shop::one(), 2);
        /// ```
        pub fn one() -> u8 { 1 }
    """,
    "src/fees.rs": """
        #[cfg(test)]
        mod tests {
            #[test] fn wrong() { assert_eq!(1 + 1, 3, "the sum is off") }
            #[test] #[should_panic] fn panics() { panic!() }
            #[test] #[ignore = "later"] fn skipped() {}
        }
    """,
    "tests/a.rs": '#[test] fn same() { print!("no newline") }',
    "tests/b.rs": "#[test] fn same() {}",
}
RUST_OUTCOMES = {
    "src/lib.rs::fees::tests::wrong": "failed",
    "src/lib.rs::fees::tests::panics": "passed",
    "src/lib.rs::fees::tests::skipped": "skipped",
    "src/lib.rs::one (doc)": "passed",
    "src/lib.rs::one (doc) #2": "failed",
    "tests/a.rs::same": "passed",
    "tests/b.rs::same": "passed",
}


@pytest.fixture(autouse=True)
def one_go_cache(monkeypatch, tmp_path_factory):
    """With an empty cache, go compiles its standard library again."""
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))
    monkeypatch.setenv("CGO_ENABLED", "0")


@needs("go")
def test_go_reports_every_test_beside_a_package_that_does_not_compile(tmp_path):
    broken = {"tax/tax_test.go": 'package tax\nimport "testing"\nfunc TestTax(t *testing.T) { missing() }\n'}

    suite = run("make", tmp_path, {**GO, **broken, "Makefile": "test:\n\tgo test -failfast ./... | cat\n"})

    assert outcomes(suite) == {
        "fees/fees_test.go::TestWrong": "failed",
        "fees/fees_test.go::TestWrong/a_case": "failed",
        "fees/fees_test.go::TestSkipped": "skipped",
        "fees/more_test.go::TestRight": "passed",
        "tax/tax_test.go": "error",
    }
    assert (suite.runners, suite.ended_early) == (["go"], False)
    assert suite.cases["fees/fees_test.go::TestWrong/a_case"].message == "fees_test.go:3: got 3"
    assert "undefined: missing" in suite.cases["tax/tax_test.go"].message
    assert "got 3" in suite.output and '"Action"' not in suite.output


@needs("go")
def test_go_runs_only_the_chosen_files_and_other_commands_as_they_are(tmp_path):
    suite = run("go version && go test -C fees", tmp_path, GO, only=["fees/more_test.go"])

    assert (outcomes(suite), suite.exit_code) == ({"fees/more_test.go::TestRight": "passed"}, 0)
    assert suite.output.startswith("go version go")


@needs("go")
@pytest.mark.parametrize("ending", ["os.Exit(1)", "os.Exit(0)", "panic(os.ErrClosed)"])
def test_go_says_that_a_package_ended_early(tmp_path, ending):
    test = f'package fees\nimport ("os"; "testing")\nfunc TestEnds(t *testing.T) {{ {ending} }}\n'

    suite = run("go test ./...", tmp_path, {**GO, "fees/a_test.go": test})

    assert (outcomes(suite), suite.ended_early) == ({"fees/a_test.go::TestEnds": "failed"}, True)


@needs("cargo")
def test_cargo_reports_every_test_and_reruns_some_by_name(tmp_path):
    suite = run("cargo test -q --color always", tmp_path, RUST)

    assert (outcomes(suite), suite.runners, suite.ended_early) == (RUST_OUTCOMES, ["cargo"], False)
    wrong = suite.cases["src/lib.rs::fees::tests::wrong"]
    assert wrong.file == "src/fees.rs" and "the sum is off" in wrong.message.splitlines()[0]
    assert '"reason"' not in suite.output

    chosen = [wrong, suite.cases["tests/a.rs::same"]]
    again = run("cargo test -- --nocapture --test-threads=1", tmp_path, only=chosen)

    assert outcomes(again) == {wrong.id: "failed", "tests/a.rs::same": "passed", "tests/b.rs::same": "passed"}


@needs("cargo")
def test_cargo_runs_the_other_targets_when_one_does_not_compile(tmp_path):
    suite = run("cargo test", tmp_path, {**RUST, "tests/c.rs": "#[test] fn new() { shop::missing() }"})

    assert outcomes(suite) == {**RUST_OUTCOMES, "tests/c.rs": "error"}
    assert "missing" in suite.cases["tests/c.rs"].message and suite.exit_code == 101


@needs("cargo")
def test_cargo_says_that_a_test_program_ended_early(tmp_path):
    suite = run("cargo test --test a", tmp_path, {**RUST, "tests/a.rs": "#[test] fn a() { std::process::exit(0) }"})

    assert suite.ended_early and set(outcomes(suite).values()) == {"failed"}
