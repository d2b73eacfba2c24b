"""Run `kata check` on a project's past commits, as they are and with their source change taken out.

    python tests/benchmarks/history.py ../click 'python -m pytest' 60 --source 'src/*.py'

Give it a clone made for the purpose, with the tests' dependencies installed: it checks out each commit there.
It fails if a commit is called `broken`, if one without its source change is called `proven`, or if there is no answer.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

_RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s+mod \w+ \{.*", re.MULTILINE | re.DOTALL)


def git(repository, *arguments):
    return subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True, text=True).stdout


def check(repository, commit, command):
    arguments = ["check", "--base", f"{commit}^", "--test-command", command, "--json"]
    result = subprocess.run([sys.executable, "-m", "kata", *arguments], cwd=repository, capture_output=True, text=True)
    try:
        return {"proof": "error"} | json.loads(result.stdout)
    except ValueError:
        return {"proof": "error", "error": result.stderr}


def take_source_out(repository, commit, source):
    """Put the source files back as they were. A Rust file keeps the new version of the test module that ends it."""
    names = git(repository, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit, "--", *source)
    for name in names.split("\0")[:-1]:
        file = repository / name
        tests = _RUST_TESTS.search(file.read_bytes()) if file.suffix == ".rs" and file.exists() else None
        git(repository, "restore", "--source", f"{commit}^", "--staged", "--worktree", "--", name)
        if tests and file.exists():
            file.write_bytes(_RUST_TESTS.sub(b"", file.read_bytes()) + tests[0])


def check_both_ways(repository, commit, options):
    git(repository, "checkout", "--quiet", "--detach", commit)
    try:
        whole = check(repository, commit, options.command)
        take_source_out(repository, commit, options.source)
        return whole, check(repository, commit, options.command)
    finally:
        git(repository, "reset", "--quiet", "--hard")


def replies_for(commit, options):
    if options.replies is None:
        return check_both_ways(options.repository, commit, options)
    file = options.replies / f"{commit}.json"
    if not file.exists():
        options.replies.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(check_both_ways(options.repository, commit, options), indent=2))
    return json.loads(file.read_text())


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("command", help="The project's test command.")
    parser.add_argument("count", type=int, help="How many commits that change source to check, ending at HEAD.")
    parser.add_argument("--source", nargs="+", required=True, help="Git pathspecs of the source, without the tests.")
    parser.add_argument("--replies", type=Path, help="A folder that keeps the replies. Its commits are not run again.")
    return parser.parse_args()


def main():
    options = parse_arguments()
    repository = options.repository
    if git(repository, "status", "--porcelain"):
        sys.exit(f"{repository} has uncommitted changes, which this would discard.")
    start = git(repository, "branch", "--show-current").strip() or git(repository, "rev-parse", "HEAD").strip()
    one_parent = ["--min-parents=1", "--max-parents=1"]
    log = git(repository, "log", *one_parent, f"-{options.count}", "--reverse", "--format=%h %s", "--", *options.source)
    as_committed, without_source = Counter(), Counter()
    try:
        for line in log.splitlines():
            commit, _, subject = line.partition(" ")
            whole, without = replies_for(commit, options)
            as_committed[whole["proof"]] += 1
            without_source[without["proof"]] += 1
            print(f"{commit}  {whole['proof']:13}  {without['proof']:13}  {subject[:70]}", flush=True)
    finally:
        git(repository, "checkout", "--quiet", start)
    print(f"As committed: {dict(as_committed)}\nWithout the source change: {dict(without_source)}")
    wrong = as_committed["broken"] + as_committed["error"] + without_source["proven"] + without_source["error"]
    return 1 if wrong or not as_committed else 0


if __name__ == "__main__":
    sys.exit(main())
