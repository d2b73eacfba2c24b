"""A real Gitea on loopback, and a repository on it whose `main` is protected.

`Repository()` starts the server if this process has none yet, and skips the test if `gitea` is not on PATH.
"""

import atexit
import functools
import http.client
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from base64 import b64encode
from pathlib import Path

import pytest

from support.cli import git
from support.fleet import free_port, wait_until

GITEA = shutil.which("gitea")
needs_gitea = pytest.mark.skipif(not GITEA, reason="gitea is not on PATH")
#: The status that a commit needs before it can be merged into `main`.
REQUIRED_CHECK = "ci/tests"

PASSWORD = "only-for-tests"
_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
#: The shell's input ends when the test process does, however that ends. It then removes the server and its files.
_SUPERVISOR = """
./gitea web >log 2>&1 &
server=$!
read -r _
kill -KILL $server
wait
rm -rf "$HOME"
kill -KILL 0
"""


class Refused(Exception):
    """Gitea answered with an error."""

    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status


class Server:
    """Has the users `owner`, who administers it, `bot`, `reviewer` and `stranger`, each with a token in `tokens`."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api_url = f"{self.url}/api/v1"
        self.tokens = {}
        self._start()
        for user in ("bot", "reviewer", "stranger"):
            self.add_user(user)

    def _start(self):
        # Gitea refuses to run as root. `nobody` may be unable to reach the program or TMPDIR, so both are in /tmp.
        is_root = os.geteuid() == 0
        home = Path(tempfile.mkdtemp(prefix="kata-gitea-", dir="/tmp" if is_root else None))
        shutil.copy(GITEA, home / "gitea")
        (home / "custom/conf").mkdir(parents=True)
        (home / "custom/conf/app.ini").write_text(_SETTINGS.format(port=self.port))
        env = {"HOME": str(home), "GITEA_WORK_DIR": str(home), "PATH": os.environ["PATH"]}
        options = {"cwd": home, "env": env}
        if is_root:
            options |= {"user": "nobody", "extra_groups": []}
            for path in (home, *home.rglob("*")):
                shutil.chown(path, "nobody")
        shell = subprocess.Popen(["sh", "-c", _SUPERVISOR], stdin=subprocess.PIPE, start_new_session=True, **options)
        atexit.register(shell.communicate)
        self.log = home / "log"
        wait_until(self._is_up)
        create = (
            f"./gitea admin user create --admin --username owner --email owner@example.invalid --password {PASSWORD}"
        )
        subprocess.run([*create.split(), "--must-change-password=false"], check=True, capture_output=True, **options)
        self.tokens["owner"] = self.new_token("owner", "all")

    def _is_up(self):
        try:
            return self.send("GET", "/api/v1/version")
        except ConnectionError:
            said = self.log.read_text() if self.log.exists() else ""
            assert "[F]" not in said, said
            return False

    def add_user(self, name):
        account = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
        self.api("owner", "POST", "/admin/users", **account, must_change_password=False)
        self.tokens[name] = self.new_token(name, "all")

    def new_token(self, user, *scopes):
        login = {"Authorization": "Basic " + b64encode(f"{user}:{PASSWORD}".encode()).decode()}
        body = {"name": " ".join(scopes), "scopes": scopes}
        return self.send("POST", f"/api/v1/users/{user}/tokens", body, login)["sha1"]

    def api(self, user, method, path, /, **body):
        return self.send(method, f"/api/v1{path}", body or None, {"Authorization": f"token {self.tokens[user]}"})

    def send(self, method, path, body=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            headers = {"Content-Type": "application/json", **dict(headers)}
            connection.request(method, path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        if reply.status >= 400:
            raise Refused(reply.status, text)
        return json.loads(text or "null")


@functools.cache
def server():
    """Return this process's Gitea, which lasts as long as the process."""
    if not GITEA:
        pytest.skip("gitea is not on PATH")
    return Server()


class Repository:
    """A public repository that `bot` and `reviewer` may write to. Its `main` takes only approved, passing requests.

    With `source`, a local repository, it starts with that one's `HEAD` and becomes its `origin`. Else it has a README.
    """

    _numbers = itertools.count(1)

    def __init__(self, source=None):
        self.server = server()
        name = f"project-{next(self._numbers)}"
        self.name = f"owner/{name}"
        self.web_url = f"{self.server.url}/{self.name}"
        #: The remote's address, without a token. `url_for` gives one with it.
        self.url = f"{self.web_url}.git"
        self.server.api("owner", "POST", "/user/repos", name=name, default_branch="main", auto_init=not source)
        for user in ("bot", "reviewer"):
            self.api("owner", "PUT", f"/collaborators/{user}", permission="write")
        if source:
            git(source, "push", self.url_for("owner"), "HEAD:refs/heads/main")
            git(source, "remote", "add", "origin", self.url)
            git(source, "fetch", "origin")
        rules = {"required_approvals": 1, "enable_status_check": True, "status_check_contexts": [REQUIRED_CHECK]}
        only_owner = {"enable_push": True, "enable_push_whitelist": True, "push_whitelist_usernames": ["owner"]}
        self.api("owner", "POST", "/branch_protections", rule_name="main", **rules, **only_owner)

    def url_for(self, user):
        return self.url.replace("://", f"://{user}:{self.server.tokens[user]}@")

    def api(self, user, method, path, /, **body):
        """Call the API as `user`, with a path below this repository's."""
        return self.server.api(user, method, f"/repos/{self.name}{path}", **body)

    def open_issue(self, title, body="", *, user="reviewer"):
        return self.api(user, "POST", "/issues", title=title, body=body)["number"]

    def open_request(self, branch, *, base="main", user="bot"):
        return self.api(user, "POST", "/pulls", head=branch, base=base, title=f"Merge {branch}")["number"]

    def request(self, number):
        return self.api("owner", "GET", f"/pulls/{number}")

    def requests(self):
        """Return the pull requests in every state, oldest first."""
        return self.api("owner", "GET", "/pulls?state=all&sort=oldest&limit=50")

    def tip(self, branch):
        """Return a branch's newest commit, or None if there is no such branch."""
        listed = git(None, "ls-remote", self.url, f"refs/heads/{branch}")
        return listed.split()[0] if listed else None

    def commit(self, branch, files, *, user="reviewer", start=None, message="Edit by hand"):
        """Push a commit that writes `files`, a text for each path, and return it. Only `owner` may do so on `main`.

        With `start`, the branch is new and starts from that one.
        """
        changes = [
            {"operation": "upload", "path": path, "content": b64encode(text.encode()).decode()}
            for path, text in files.items()
        ]
        where = {"branch": start, "new_branch": branch} if start else {"branch": branch}
        return self.api(user, "POST", "/contents", files=changes, message=message, **where)["commit"]["sha"]

    def set_status(self, commit, state, description="", *, name=REQUIRED_CHECK, url=""):
        """Report a check as CI would. `state` is pending, success, failure, error, warning or skipped."""
        status = {"state": state, "context": name, "description": description, "target_url": url}
        self.api("owner", "POST", f"/statuses/{commit}", **status)

    def review(self, number, event, text="", lines=(), *, user="reviewer"):
        """Review with APPROVED, REQUEST_CHANGES, COMMENT or PENDING, and a `(path, line, text)` for each of `lines`."""
        comments = [{"path": path, "new_position": line, "body": words} for path, line, words in lines]
        return self.api(user, "POST", f"/pulls/{number}/reviews", event=event, body=text, comments=comments)["id"]

    def comment(self, number, text, *, user="reviewer"):
        return self.api(user, "POST", f"/issues/{number}/comments", body=text)["id"]

    def comments(self, number, *, by):
        """Return the texts that a user added to the conversation."""
        comments = self.api("owner", "GET", f"/issues/{number}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == by]

    def merge(self, number, method="squash", *, delete_branch=True):
        """Pass the check, approve, and merge by merge, squash, rebase, rebase-merge or fast-forward-only.

        Return the commit that `main`, or the request's other base, then has.
        """
        self.set_status(self.tip(self.request(number)["head"]["ref"]), "success")
        self.review(number, "APPROVED")

        def is_merged():
            try:
                self.api(
                    "reviewer", "POST", f"/pulls/{number}/merge", Do=method, delete_branch_after_merge=delete_branch
                )
            except Refused as refusal:
                if "try again later" not in str(refusal):  # Gitea is still looking for conflicts.
                    raise
                return False
            return True

        wait_until(is_merged)
        return self.request(number)["merge_commit_sha"]

    def close(self, number):
        self.api("reviewer", "PATCH", f"/issues/{number}", state="closed")
