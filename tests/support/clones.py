"""Projects in git repositories, and clones of them."""

from support.cli import Kata, git

#: `.kata/.gitignore` as release 0.2.0 wrote it, which lets the records be committed.
COMMITTING = "locks/\nscratch/\nbackups/\nsessions/\nworktrees/\n*.kata-tmp\n"


def commit(kata, message="Save"):
    git(kata.root, "add", "--all")
    git(kata.root, "commit", "--message", message)


def clone(source, name, *options):
    git(source.parent, "clone", *options, source.as_uri(), name)
    return Kata(source.parent / name)


def begin(kata, text):
    """Begin a one-step bet, and return its run's id."""
    return kata.json("begin", text, "--kata", "quick")["runId"]


def decide(kata, run, selected):
    return kata.json("decision", "record", run, "--type", "library", "--selected", selected, "--confidence", 0.9)


def decisions(kata, run):
    return [decision.selection for decision in kata.project().runs.folder(run).decisions()]


def records(kata):
    """The content of every record on disk."""
    private = {"attempts", "proof", "preflight"}
    folders = ("runs", "cycles", "cooldowns", "knowledge")
    files = [file for folder in folders for file in (kata.dir / folder).rglob("[!.]*") if file.is_file()]
    return {str(file.relative_to(kata.dir)): file.read_bytes() for file in files if private.isdisjoint(file.parts)}


def faults(kata):
    return [
        finding["problem"] for finding in kata("--json", "doctor").data["findings"] if finding["severity"] == "fault"
    ]
