"""A project whose remote is a real Gitea, and real `kata` processes that carry its runs through pull requests."""

import json
import os
import signal
import subprocess
import sys

from done.team import Team

from support.cli import git
from support.gitea import Repository

#: Each run also leaves a file of its own, so that one run's work can be told from another's.
_SCRIPT = 'echo $CALL > code.txt; echo Work. > "run-$KATA_RUN.txt"'
_MOST_KILLS = 30


class ReviewedTeam(Team):
    """Its worker writes the number of the call to `code.txt`, which also resolves a conflict there."""

    def __init__(self, kata, desk):
        super().__init__(kata, desk)
        self.configure("forge", kind="gitea")
        kata.write("code.txt", "0\n")
        self.commit()
        self.repo = Repository(self.root)
        self.token = self.repo.server.tokens["bot"]
        #: With this set, each command is killed at each of its writes, and repeated. These are the places so far.
        self.kills = None
        #: Places at which it is not killed.
        self.spared = []

    def command(self, *args, code=0):
        """Run kata with the bot's token, and return its reply."""
        env = os.environ | {"GITEA_TOKEN": self.token}
        program, places = ["-m", "kata"], self.desk / "killed-at"
        if self.kills is not None:
            places.write_text("".join(f"{place}\n" for place in self.spared))
            program = [os.path.join(os.path.dirname(__file__), "dying.py"), places]
        for _ in range(_MOST_KILLS):
            argv = [sys.executable, "-P", *program, "--json", *map(str, args)]
            done = subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True)
            if self.kills is None or done.returncode != -signal.SIGKILL:
                break
        if self.kills is not None:
            self.kills += places.read_text().splitlines()[len(self.spared) :]
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def begin_bet(self, text):
        self.command("begin", text, "--pr", "--exec", self.worker(_SCRIPT))
        [run] = self.kata.project().runs.all()
        self.run = run.id
        return self.repo.requests()[-1]

    def open_request(self):
        """Have a change built and its pull request opened. Return the request's number and its branch."""
        request = self.begin_bet("Count the calls")
        return request["number"], request["head"]["ref"]

    def follow(self, *options, script="", code=0):
        """Drive the run again, and return how that ended."""
        worker = self.worker(f"{_SCRIPT}\n{script}")
        reply = self.command("run", "drive", self.run, "--exec", worker, *options, code=code)
        [ending] = reply.get("error", reply)["runs"]
        return ending

    def start_stack(self):
        """Start a cycle of two bets, of which the second builds on the first. Return their runs."""
        self.kata.json("cycle", "new")
        for text in ("Add the model", "Add the view"):
            self.kata.json("cycle", "add-bet", "latest", text, "--gyo", "build", "--appetite", 10)
        bottom, top = self.kata.project().cycles.get("latest").bets
        self.kata.json("cycle", "update-bet", top.id, "--after", bottom.id)
        return [started["runId"] for started in self.kata.json("cycle", "start", "latest")["runs"]]

    def drive_cycle(self, *options):
        return self.command("cycle", "drive", "latest", "--exec", self.worker(_SCRIPT), *options)["runs"]

    def record_of(self, run=None):
        return self.kata.project().runs.get(run or self.run)

    def events(self, run=None):
        return [event.type for event in self.kata.project().runs.folder(run or self.run).events()]

    def pushed(self, branch, path):
        """Return the text of a file on one of the forge's branches."""
        return git(self.root, "show", f"{self._fetch(branch)}:{path}")

    def history(self, branch):
        return git(self.root, "rev-list", self._fetch(branch)).split()

    def diff(self, base, branch):
        """Return the files that a request from `branch` into `base` shows."""
        return git(self.root, "diff", "--name-only", f"{self._fetch(base)}...{self._fetch(branch)}").split()

    def _fetch(self, branch):
        # Fetching by the address leaves kata's copies of the remote's branches as they are.
        git(self.root, "fetch", self.repo.url, branch)
        return git(self.root, "rev-parse", "FETCH_HEAD")
