"""The forge in the manual's examples: the stand-in for GitHub, with a CI and a reviewer."""

from contextlib import contextmanager
from threading import Event, Thread

from support.cli import git
from support.github import TOKEN, loopback_github

_WORKFLOW = "on: pull_request\njobs:\n  lint:\n    runs-on: ubuntu-latest\n    steps:\n      - run: sh lint.sh\n"
_REQUEST = "Please add a docstring that says which unit the fee is in."


@contextmanager
def forge_for(reader):
    """Set kata up for a forge, push the repository to it, and yield it. Its issue 12 is open."""
    reader.monkeypatch.setenv("GH_TOKEN", TOKEN)
    reader.kata.write("lint.sh", "! grep -n ' $' library/*.py\n")
    reader.kata.write(".github/workflows/ci.yml", _WORKFLOW)
    reader.set_kata_up(forge={"kind": "github", "pollSeconds": 1})
    with loopback_github(reader.folder / "hub") as hub:
        git(reader.root, "remote", "add", "origin", hub.git_url)
        git(reader.root, "push", "--set-upstream", "origin", "main")
        for _ in range(12):
            hub.open_issue("Add CSV export", "Customers ask for it.")
        yield hub


@contextmanager
def merging_each_request(hub):
    """Have a maintainer merge each request soon after it is opened."""
    is_over = Event()

    def merge():
        while not is_over.wait(0.5):
            for number in _open_requests(hub):
                hub.squash(number)

    maintainer = Thread(target=merge)
    maintainer.start()
    try:
        yield
    finally:
        is_over.set()
        maintainer.join()


def review_three_bets(reader, hub):
    """Take three bets to their merge, after CI and the reviewer have found the same faults in each."""
    earlier = _open_requests(hub)
    for name in ("late", "lost", "damage"):
        reader.kata.json("begin", f"Charge a {name} fee", "--executor", "codex", "--pr")
    for number in _open_requests(hub)[len(earlier) :]:
        branch = hub.pulls[number]["head"]["ref"]
        path = f"library/f_{branch[-8:]}.py"
        hub.check(git(hub.bare, "rev-parse", branch), "lint", "failure", log=f"sh lint.sh\n{path}:2: return 5 \n")
        hub.review(number, "maria", "CHANGES_REQUESTED", lines=[{"body": _REQUEST, "path": path, "line": 1}])
    reader.kata.json("cycle", "drive", "latest")
    for number in _open_requests(hub):
        hub.squash(number)
    reader.kata.json("cycle", "drive", "latest")


def _open_requests(hub):
    return [number for number, pull in list(hub.pulls.items()) if pull["state"] == "open"]
