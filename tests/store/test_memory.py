"""A process that lives on, as `kata ui` does, parses a settled file once and still sees every change to it."""

import subprocess
import sys
import time

from kata import until_changed


def test_a_settled_file_is_read_once_until_it_changes_and_a_new_one_every_time(tmp_path):
    file, reads = tmp_path / "record", []

    def read():
        return until_changed(str(file), "text", lambda: reads.append(1) or file.read_text())

    file.write_text("one")
    assert (read(), read(), len(reads)) == ("one", "one", 2)
    time.sleep(2.1)
    assert (read(), read(), len(reads)) == ("one", "one", 3)
    file.write_text("two")
    assert read() == "two"


def test_a_cycle_and_a_gap_that_another_process_changes_are_seen(kata):
    [run] = kata.start("Search", name="Before")
    gap = kata.json("gap", "record", run, "No load test", "--severity", "high")

    def seen():
        project = kata.project()
        return project.cycles.all()[0].name, project.gaps.index().by_id[gap["id"]].resolved_at is not None

    time.sleep(2.1)
    assert seen() == ("Before", False)
    for command in (["cycle", "update", "Before", "--name", "After"], ["gap", "resolve", gap["id"]]):
        subprocess.run([sys.executable, "-m", "kata", *command], cwd=kata.root, check=True)
    assert seen() == ("After", True)
