from support.suites import PYTHON, outcomes, run

REPORT = """
    <testsuite name="shop.FeesTest">
      <testcase classname="shop.FeesTest" name="adds" time="0.5"/>
      <testcase classname="shop.FeesTest" name="caps"><failure message="expected 500">at Fees</failure></testcase>
      <testcase classname="shop.FeesTest" name="rounds"><skipped/></testcase>
    </testsuite>
"""


def test_only_reports_that_the_command_wrote_are_read(tmp_path):
    files = {"report.txt": REPORT, "old.xml": REPORT.replace("shop", "old"), "app/src/test/java/shop/FeesTest.java": ""}
    command = "mkdir app/target; cp report.txt app/target/TEST.xml; echo '<coverage/>' > c.xml; echo '<cut' > cut.xml"

    suite = run(command, tmp_path, files)

    assert outcomes(suite) == {
        "shop.FeesTest::adds": "passed",
        "shop.FeesTest::caps": "failed",
        "shop.FeesTest::rounds": "skipped",
    }
    caps = suite.cases["shop.FeesTest::caps"]
    assert (suite.runners, caps.message, caps.file) == (
        ["junit"],
        "expected 500",
        "app/src/test/java/shop/FeesTest.java",
    )


def test_a_report_of_tests_that_were_already_read_is_left_out(tmp_path):
    command = f"{PYTHON} -m pytest --junitxml=out.xml; cp report.txt other.xml"

    suite = run(command, tmp_path, {"test_a.py": "def test_a(): pass", "report.txt": REPORT})

    assert (tmp_path / "out.xml").exists()
    assert {case.name for case in suite.cases.values()} == {"test_a", "adds", "caps", "rounds"} and len(
        suite.cases
    ) == 4


def test_a_command_with_no_runner_has_no_cases(tmp_path):
    suite = run("echo no; exit 4", tmp_path)

    assert (suite.cases, suite.runners, suite.exit_code, suite.output, suite.ended_early) == ({}, [], 4, "no", False)
