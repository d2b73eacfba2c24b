"""A git repository with its worktrees and a release's replies, kept as one JSON file.

The repository is the folder `project` of a home folder, and `state` beside it is `XDG_STATE_HOME`. The file has:

- `commits`: a `git fast-export` stream without file contents, and `blobs`, those contents. Contents that the release's
  stored project already has, such as the method, are taken from there.
- `worktrees`: the folder and branch of each.
- `files`: every file that differs from what git checks out.
- `replies`: the release's own answer to each command that reads the project.
"""

import json
import subprocess
from pathlib import Path

from release.stored import PROJECTS

from support.cli import Kata, git

REPOSITORIES = Path(__file__).with_name("runs")
#: It stands for the home folder's path.
HOME = "/stored-home"
_GITS_OWN_FILES = {"HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "commondir", "gitdir", "index", "logs", "refs"}


def pack(home, version, replies):
    """Return the text to store for the repository in `home`."""
    root = home / "project"
    listed = git(root, "worktree", "list", "--porcelain").split("\n\n")
    trees = [dict(line.partition(" ")[::2] for line in block.splitlines()) for block in listed]
    branches = {Path(tree["worktree"]): tree["branch"].removeprefix("refs/heads/") for tree in trees}
    files = [tree / name for tree in branches for name in git(tree, "ls-files", "-m", "-o").splitlines()]
    files += [path for path in root.glob(".git/worktrees/*/*") if path.name not in _GITS_OWN_FILES]
    files += [path for path in (home / "state").rglob("*") if not any(map(path.is_relative_to, branches))]
    objects = git(root, "rev-list", "--all", "--objects", "--no-object-names").split()
    blobs = [_git(root, "cat-file", "blob", one) for one in objects if git(root, "cat-file", "-t", one) == "blob"]
    stored = {
        "version": version,
        "commits": _git(root, "fast-export", "--all", "--no-data"),
        "blobs": sorted(set(blobs) - _texts_of_release(version)),
        "worktrees": {str(tree.relative_to(home)): branch for tree, branch in branches.items() if tree != root},
        "files": {str(path.relative_to(home)): path.read_text() for path in sorted(files) if _is_kept(path)},
        # Each reply is a string, so that it takes one line.
        "replies": {command: json.dumps(reply, separators=(",", ":")) for command, reply in replies.items()},
    }
    return json.dumps(stored, indent=1).replace(str(home), HOME) + "\n"


def rebuild(name, home):
    """Make the stored repository again in `home`. Returns its command line and the release's replies."""
    stored = json.loads((REPOSITORIES / f"{name}.json").read_text().replace(HOME, str(home)))
    root = home / "project"
    git(home, "init", "--initial-branch=main", "project")
    blobs = [*stored["blobs"], *_texts_of_release(stored["version"])]
    stream = "".join(f"blob\ndata {len(text.encode())}\n{text}\n" for text in blobs)
    _git(root, "fast-import", "--quiet", input=stream + stored["commits"])
    git(root, "reset", "--hard")
    for folder, branch in stored["worktrees"].items():
        git(root, "worktree", "add", home / folder, branch)
    for path, text in stored["files"].items():
        Kata(home).write(path, text)
    return Kata(root), {command: json.loads(reply) for command, reply in stored["replies"].items()}


def _is_kept(path):
    """Leave out folders, empty or zipped files in `locks/`, and the launcher, which names the installation."""
    is_lock = "locks" in path.parts and (path.stat().st_size == 0 or path.suffix == ".zip")
    return path.is_file() and not is_lock and not path.match(".kata/bin/*/kata")


def _texts_of_release(version):
    return set(json.loads((PROJECTS / f"{version}.json").read_bytes()).values())


def _git(folder, *args, input=None):
    """Run git, and return its output unstripped."""
    return subprocess.run(
        ["git", *args], cwd=folder, input=input, check=True, capture_output=True, encoding="utf-8"
    ).stdout
