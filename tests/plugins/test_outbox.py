import json
import os
import shutil
import subprocess

import pytest

from kata import Grants, KataWarning
from kata_plugins.drive.brief import brief
from kata_plugins.drive.launcher import worker_path
from kata_plugins.outbox.api import collect_outbox
from support.cli import Result

READ_ONLY = """
mount --bind "$KATA_DIR" "$KATA_DIR" && mount --bind "$KATA_OUTPUT_DIR" "$KATA_OUTPUT_DIR" &&
mount -o remount,bind,ro "$KATA_DIR" && exec sh -c "$0"
"""
DECIDE = "kata decision record $KATA_RUN --type design --selected small"


class Worker:
    def __init__(self, kata, folder):
        kata.define("plain", {"type": "work"})
        self.run, self.other_run = kata.start("One", "Two")
        kata.json("stage", "start", self.run, "--flavor", "plain")
        self.project = kata.project()
        self.manifest = self.project.steps.next(self.run)
        self.folder = folder
        self.output = kata.root / self.manifest.output_dir
        self.outbox = self.output / ".kata-outbox.jsonl"
        self.env = {**os.environ, **self.project.steps.environment(self.manifest), **worker_path(self.project)}

    def shell(self, script, wrapper=("sh", "-c")):
        done = subprocess.run([*wrapper, script], cwd=self.folder, env=self.env, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    def sandboxed(self, script):
        wrapper = ("unshare", "-rm", "sh", "-c", READ_ONLY)
        if not shutil.which("unshare") or self.shell("true", wrapper).code:
            pytest.skip("A read-only .kata/ needs `unshare -rm` and bind mounts.")
        return self.shell(script, wrapper)

    def line(self, number, kind, run=None, **arguments):
        entry = {"id": f"{number:032x}", "at": "2020-01-01T00:00:00Z", "runId": run or self.run, "kind": kind}
        return json.dumps(entry | {"arguments": arguments}) + "\n"

    def collected(self):
        collect_outbox(self.project, self.manifest)
        return (
            [decision.selection for _, decision in self.project.decisions.all()],
            [gap.description for gap in self.project.gaps.all()],
            [gate.gate_type for gate in self.project.gates.pending()],
        )


@pytest.fixture
def worker(kata, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    return Worker(kata, tmp_path / "elsewhere")


def test_records_left_under_a_read_only_kata_folder_are_stored_once_as_the_agents(worker):
    done = worker.sandboxed(
        f"{DECIDE} --confidence 0.1 && kata gap record $KATA_RUN Café --severity low && kata ask $KATA_RUN 'Which?'"
    )
    assert (done.code, done.out.count("will be recorded when this attempt ends")) == (0, 3), done.err
    assert worker.project.gaps.all() == []
    left = worker.outbox.read_bytes()
    assert worker.collected() == (["small"], ["Café"], ["confidence-gate", "question"])
    assert list(worker.output.iterdir()) == []
    events = worker.project.runs.folder(worker.run).events()
    assert [event.actor for event in events if event.type == "gate-raised"] == ["agent", "agent"]

    # As if the driver was killed before it removed the file, and a person has answered since.
    worker.project.gates.approve("question-", note="That one")
    (worker.output / ".kata-outbox.taken.jsonl").write_bytes(left)
    assert worker.collected() == (["small"], ["Café"], ["confidence-gate"])


def test_permissions_that_deny_writing_count_as_read_only(worker):
    # A user namespace without a mapping takes away root's right to ignore permissions.
    if not shutil.which("unshare") or worker.shell("unshare -U true").code:
        pytest.skip("Permissions bind root only under `unshare -U`.")
    done = worker.shell(
        f'chmod -R a-w "$KATA_DIR"; chmod u+w "$KATA_OUTPUT_DIR"; unshare -U {DECIDE} --json; chmod -R u+w "$KATA_DIR"'
    )
    assert done.data["deferred"] is True
    assert worker.collected() == (["small"], [], [])
    assert [decision.id for _, decision in worker.project.decisions.all()] == [done.data["id"]]


def test_a_worker_hears_at_once_what_would_be_refused(worker):
    done = worker.sandboxed(
        f"{DECIDE} --step nope; kata ask $KATA_RUN ' '; kata ask {worker.other_run} Why; KATA_OUTPUT_DIR= {DECIDE}"
    )
    assert (done.out, done.err.count("error:")) == ("", 4)
    for cause in ("nope", "question is empty", f"only run {worker.run}", "read-only file system"):
        assert cause in done.err
    assert not worker.outbox.exists()


def test_a_bad_line_costs_only_itself(worker):
    lines = [
        "\ufeff" + worker.line(1, "gap", description="First", severity="low").replace("\n", "\r\n"),
        '{"torn\n',
        "x" * 3_000_000 + "\n",
        worker.line(2, "gap", run=worker.other_run, description="Not mine", severity="low"),
        worker.line(3, "decision", decision_type=7, selection="a"),
        worker.line(4, "decision", decision_type="a", selection="b", confidence=2),
        worker.line(5, "question", question="Why?", force=True),
        worker.line(6, "gap", description="Last", severity="high"),
    ]
    worker.outbox.write_bytes("".join(lines).encode())
    with pytest.warns(KataWarning) as heard:
        assert worker.collected() == ([], ["First", "Last"], [])
    assert [str(warning.message).split()[1] for warning in heard] == list("234567")


def test_an_outbox_that_is_a_pipe_is_not_waited_for(worker):
    os.mkfifo(worker.outbox)
    with pytest.warns(KataWarning, match="not a plain file"):
        assert worker.collected() == ([], [], [])


def test_the_briefs_commands_work_with_path_reset_in_a_folder_that_poses_as_kata(worker):
    (worker.folder / "kata").mkdir()
    (worker.folder / "kata/__init__.py").write_text("raise SystemExit('posed')")
    quoted = brief(worker.manifest, Grants(), {}, None).whole.split("`")[1::2]
    [stand_in] = [text for text in quoted if "KATA_BIN" in text]
    commands = [text.replace("kata", stand_in, 1) for text in quoted if text.startswith("kata ") and worker.run in text]
    script = " && ".join(["export PATH=/usr/bin:/bin PYTHONPATH=.", *commands])
    done = worker.shell(script.replace("CHOICE", "choice").replace("TEXT", "text").replace("WHY", "why"))
    assert done.code == 0, done.err
    assert worker.collected() == (["choice"], ["text"], ["question"])


def test_the_workers_path_gains_kata_and_nothing_else(worker):
    added, *rest = worker.env["PATH"].split(os.pathsep)
    assert (os.listdir(added), rest) == (["kata"], os.environ["PATH"].split(os.pathsep))
    assert worker.shell("command -v kata").out.strip() == worker.env["KATA_BIN"]


def test_a_sandboxed_worker_is_shown_similar_gaps_and_can_link_its_defect(worker):
    earlier = worker.project.gaps.record(worker.other_run, "Exports drop a row", severity="low", kind="defect")
    record = "kata gap record $KATA_RUN 'The export dropped rows' --severity low --kind defect"
    reply = json.loads(worker.sandboxed(f"{record} --json").out)
    assert (reply["deferred"], [one["id"] for one in reply["similar"]]) == (True, [earlier.id])
    assert worker.sandboxed(f"{record} --same-as {earlier.id[:8]}").code == 0
    worker.collected()
    [stored] = worker.project.gaps.all(run=worker.run)
    assert (stored.id, stored.kind, stored.same_as) == (reply["id"], "defect", [earlier.id])
