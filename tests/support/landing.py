"""Runs that are ready to land, and ways to look at them."""

from pathlib import Path

from support.cli import git, passes

CHECK = passes("! { test -e cat && test -e dog; } || { echo they fight; exit 1; }")


def landing(kata, run):
    return kata.json("run", "status", run)["landing"]


def tree(kata, run):
    return Path(kata.json("run", "status", run)["workDir"])


def head(kata):
    return git(kata.root, "rev-parse", "HEAD")


def commit_file(folder, name, text):
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "-m", f"Write {name}")


def hook(kata, name, script):
    kata.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def refusal(kata, run, *options):
    """The error of a landing that must leave the target and the worktrees as they were."""
    before = head(kata), git(kata.root, "worktree", "list")
    error = kata.error("run", "land", run, *options, code=3)
    assert (head(kata), git(kata.root, "worktree", "list")) == before
    return error
