"""A git project with `fees.py`, pytest tests that pass, and the bet "Cap the fee at 500"."""

from done.team import Team

from support.changes import PYTEST

TESTS = "tests/test_fees.py"
FILES = {
    "fees.py": "def fee(days):\n    return 25 * days\n",
    TESTS: "from fees import fee\n\ndef test_a_day():\n    assert fee(1) == 25\n",
    "tests/test_other.py": "import fees\n\ndef test_no_days():\n    assert fees.fee(0) == 0\n",
}
#: These are a worker's shell commands. Each may be repeated.
CAP = "sed -i 's/return 25 . days/return min(25 * days, 500)/' fees.py"
WRONG_CAP = CAP.replace("500", "5000")
BREAK = "sed -i 's/25/26/' fees.py"
CAP_TEST = "printf 'from fees import fee\\ndef test_cap():\\n    assert fee(100) == 500\\n' > tests/test_cap.py"
FIX = f"{CAP}; {CAP_TEST}"


class Shop(Team):
    def open(self, files=None, *, command=PYTEST, stages="build", bets=("Cap the fee at 500",)):
        """Commit the project with these files added, and start its bets."""
        self.configure("project", testCommand=command)
        for name, text in (FILES | (files or {})).items():
            self.kata.write(name, text)
        self.runs = self.kata.start(*bets, stages=stages)
        self.run = self.runs[0]
        self.base = self.commit()
        return self

    def worker(self, script):
        """The worker writes its notes, and changes only what the script does."""
        return super().worker(f"rm -f code.txt\n{script}")

    def drive_cycle(self, script, *options):
        result = self.kata("--json", "cycle", "drive", "latest", "--jobs", 2, "--exec", self.worker(script), *options)
        return result.data.get("error", result.data)["runs"]

    def work(self, script, *options):
        [ending] = self.drive_cycle(script, *options)
        return ending

    @property
    def proof(self):
        return self.do("run status")["proof"]

    @property
    def gaps(self):
        return [gap for stage in self.do("run status")["stages"] for gap in stage["gaps"]]
