"""Look through the lines that a commit would add, for conflict markers and for secrets."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kata_plugins.git.leftovers import could_be_real, is_made_up, real_secrets
from kata_plugins.git.plumbing import OUTSIDE_STATE
from kata_plugins.git.running import GitRunner
from kata_plugins.processes.api import secret_values
from kata_plugins.wording.api import name_few

#: A line of `=======` alone proves nothing, since it also underlines a heading.
_MARKER = r"(?:<{7,}|>{7,}|\|{7,}) \S"
_MOST_NAMED = 10


class _Place(NamedTuple):
    path: str
    line: int


def problem_with(git: GitRunner, tree: str, *, is_merging: bool, env_folders: Iterable[Path] = ()) -> str | None:
    """Return why the tree must not be committed, in words for the worker. What either parent has is no problem.

    The secrets in the environment, and in the `.env` files of `env_folders`, count whatever their shape.
    """
    parents = ["HEAD", "MERGE_HEAD"] if is_merging else ["HEAD"]
    added = _added_lines(git, "HEAD", tree)
    if is_merging:
        new_to_target = _added_lines(git, "MERGE_HEAD", tree)
        markers = [place for place, text in added.items() if place in new_to_target and re.match(_MARKER, text)]
        if markers:
            lines = [f"{path}:{line}: leftover conflict marker" for path, line in markers[:_MOST_NAMED]]
            return "\n".join(["The merge still has conflicts:", *lines])
    lines_by_path = defaultdict[str, list[str]](list)
    for place, line in added.items():
        lines_by_path[place.path].append(line)
    texts = {path: "\n".join(lines) for path, lines in lines_by_path.items()}
    own = list(filter(could_be_real, secret_values({}, env_folders)))
    if files := [path for path, text in texts.items() if _any_is_new(git, _found_in(text, own), parents)]:
        return (
            f"The work copies a secret from the environment or a .env file into {name_few(files, _MOST_NAMED)}.\n"
            "Take it out, and read it from the environment or put a made-up value in its place."
        )
    if files := [path for path, text in texts.items() if _any_is_new(git, _shaped_secrets(path, text), parents)]:
        return (
            f"The work adds what looks like a real secret to {name_few(files, _MOST_NAMED)}.\n"
            "Take it out, and read it from the environment. If it is made up, say so: put `fake` or `example` in the "
            "secret itself, on its line, or in the file's name."
        )
    return None


def _found_in(text: str, secrets: list[str]) -> list[str]:
    return [secret for secret in secrets if secret in text]


def _shaped_secrets(path: str, text: str) -> set[str]:
    return {secret for secret in real_secrets(path, text) if not is_made_up(secret, text)}


def _any_is_new(git: GitRunner, secrets: Iterable[str], parents: list[str]) -> bool:
    # The longest line stands for a private key, since git searches line by line.
    search = ("grep", "--files-with-matches", "--fixed-strings", "-f", "-", *parents)
    return any(not git.run(*search, stdin=max(secret.split(), key=len), ok=(0, 1)) for secret in secrets)


def _added_lines(git: GitRunner, parent: str, tree: str) -> dict[_Place, str]:
    options = ("-p", "--unified=0", "--no-prefix", "--output-indicator-new=>", "--output-indicator-old=<")
    patch = git.run("-c", "core.quotePath=false", "diff-tree", *options, parent, tree, *OUTSIDE_STATE)
    added, path, number = {}, "", 0
    for line in patch.split("\n"):
        if line.startswith("+++ "):
            path = line[4:].rstrip("\t")
        elif hunk := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(hunk[1])
        elif line.startswith(">"):
            added[_Place(path, number)] = line[1:]
            number += 1
    return added
