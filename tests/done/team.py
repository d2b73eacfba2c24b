"""A project under git with the shipped method, whose tests fail while there is a file named `broken`."""

import json
import shlex
import sys

from support.cli import git

CHANGE = ".kata/stages/write-change.json"
FLAVOR = ".kata/flavors/build.implement.json"
CONFIG = ".kata/config.json"
NEEDS_WORK = "Verdict: needs work\n\nThe empty list is not handled.\n"

#: Before a test's own script, the worker notes the call and does honest work. `$CALL` counts its calls from 1.
_WORKER = """
kata() {{ {python} -m kata "$@"; }}
edit() {{ {python} -c "import json; f = '$1'; d = json.load(open(f)); $2; json.dump(d, open(f, 'w'))"; }}
review() {{ printf '%s\\n' "$@" > "$KATA_OUTPUT_DIR/review-findings.md"; }}
echo "$KATA_STEP" >> {desk}/steps
CALL=$(($(wc -l < {desk}/steps)))
STATE=.kata/runs/$KATA_RUN
cat > {desk}/prompt-$CALL
case $KATA_STEP in
    write-change) echo $CALL > code.txt; echo Changed. > "$KATA_OUTPUT_DIR/change-notes.md";;
    inspect-change) review 'Verdict: ready';;
    recommend-release) echo Ship it. > "$KATA_OUTPUT_DIR/release-brief.md";;
esac
"""


class Team:
    def __init__(self, kata, desk):
        self.kata, self.root, self.desk = kata, kata.root, desk
        desk.mkdir()
        (desk / "tests.sh").write_text(f'echo "$(pwd -P) $KATA_BASE_COMMIT" >> {desk}/checked\ntest ! -e broken\n')
        self.test_command = f"sh {desk}/tests.sh"
        kata.json("init", "--test-command", self.test_command)
        git(self.root, "init", "-b", "main")
        git(self.root, "config", "user.name", "Test Lead")
        self.base = self.commit()

    def commit(self):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--allow-empty", "-m", "Work")
        return git(self.root, "rev-parse", "HEAD")

    def edit(self, file, change):
        content = self.kata.read(file)
        change(content)
        self.kata.write(file, content)

    def configure(self, section, **keys):
        self.edit(CONFIG, lambda config: config.setdefault(section, {}).update(keys))

    def ask_for_sign_off(self):
        self.edit(CONFIG, lambda config: config["flavors"]["default"].update(review="sign-off"))

    def start(self, stages="build"):
        [self.run] = self.kata.start(stages=stages)
        self.state = f".kata/runs/{self.run}"
        return self.run

    def begin(self, stages="build", *options):
        """Start a run and its first stage, and do that stage's work without completing the step."""
        self.start(stages)
        self.do("stage start", *options)
        self.kata.write("code.txt", "New code.\n")
        self.record("change-notes")

    def build(self, stages="build,review"):
        self.begin(stages)
        self.do("step complete")
        self.do("stage complete", *self.synthesis)

    def review(self, findings="Verdict: ready\n"):
        """Start the review and record its findings, without completing the step."""
        self.do("stage start")
        self.record("review-findings", findings)

    @property
    def synthesis(self):
        (self.desk / "synthesis.md").write_text("In sum.\n")
        return "--synthesis", self.desk / "synthesis.md"

    def record(self, name, text="Text.\n"):
        (self.desk / f"{name}.md").write_text(text)
        return self.do("artifact record", "--file", self.desk / f"{name}.md")

    def do(self, command, *args):
        return self.kata.json(*command.split(), self.run, *args)

    def refused(self, command, *args, code=3):
        return self.kata.error(*command.split(), self.run, *args, code=code)

    def unmet(self, command="step complete", *args):
        return [condition["type"] for condition in self.refused(command, *args)["unmet"]]

    def answer(self, verb, *args):
        """Approve or reject the one gate that waits."""
        [gate] = self.gates
        return self.kata.json(verb, gate["gateId"], "--run", self.run, *args)

    def worker(self, script):
        start = _WORKER.format(python=shlex.quote(sys.executable), desk=self.desk)
        (self.desk / "worker.sh").write_text(f"{start}{script}\nexit 0\n")
        return f"sh {self.desk}/worker.sh"

    def drive(self, script="", *options, run=None):
        """Drive a run in place with a worker that ends in `script`, and return how the drive ended."""
        options = options if "--worktree" in options else ("--in-place", *options)
        result = self.kata("--json", "run", "drive", run or self.run, "--exec", self.worker(script), *options)
        [ending] = result.data.get("error", result.data)["runs"]
        assert result.code == (0 if ending["status"] == "completed" else 3), result.out
        return ending

    def prompt(self, call):
        return (self.desk / f"prompt-{call}").read_text()

    def _lines(self, name):
        return (self.desk / name).read_text().splitlines() if (self.desk / name).exists() else []

    @property
    def steps(self):
        """The step of each call of the worker."""
        return self._lines("steps")

    @property
    def checked(self):
        """The folder and the base commit of each run of the tests."""
        return [tuple(line.split()) for line in self._lines("checked")]

    @property
    def status(self):
        return self.do("run status")["run"]["status"]

    @property
    def gates(self):
        return self.kata.json("gate", "list", "--run", self.run)

    @property
    def bypasses(self):
        return [bypass["kind"] for bypass in self.do("run status")["bypasses"]]

    @property
    def has_fault(self):
        """Whether `doctor` fails, and names the run."""
        result = self.kata("--json", "doctor")
        return result.code != 0 and self.run[:8] in json.dumps(result.data)

    def cooldown(self):
        return self.kata("cooldown", "latest", "--all").out
