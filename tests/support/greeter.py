"""A tiny project with real tests, and turns of the stand-in worker that change it."""

import shlex
import sys

from support.cli import git

TEST_COMMAND = f"{shlex.quote(sys.executable)} -B -m unittest"


def _test(expression, expected):
    return (
        "import unittest\n\nimport greet\n\n\nclass Greeting(unittest.TestCase):\n"
        f"    def test_it(self):\n        self.assertEqual({expression}, {expected!r})\n"
    )


def greets(word):
    """Return a turn that has the project greet with a word, and tests that."""
    files = {"greet.py": f'WORD = "{word}"\n', "test_word.py": _test("greet.WORD", word)}
    return {"write": files, "leave": {"change-notes.md": f"It says {word}."}}


def capped(wait):
    return {"say": f"Error: rate limit reached. Try again in {wait}.", "exit": 1, "leave": {}}


def commit_files(kata, files):
    for name, text in files.items():
        kata.write(name, text)
    git(kata.root, "add", *files)
    git(kata.root, "commit", "-m", f"Write {', '.join(files)}")


def make_greeter(kata, worker):
    """Make the project in an empty folder, with the shipped method and a worker in its config."""
    git(kata.root, "init", "-b", "main")
    commit_files(kata, {"greet.py": 'WORD = ""\n', "test_type.py": _test("type(greet.WORD).__name__", "str")})
    kata.json("init", "--test-command", TEST_COMMAND)
    name_worker(kata, worker)


def name_worker(kata, worker):
    kata.write(".kata/config.json", kata.read(".kata/config.json") | {"execution": {"command": worker}})


def limit_the_length(kata):
    """Commit a test to main, as a teammate might, that fails for a word of over five letters."""
    commit_files(kata, {"test_length.py": _test("len(greet.WORD) <= 5", True)})
