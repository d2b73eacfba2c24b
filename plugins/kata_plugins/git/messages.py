"""Write commit messages whose subjects say what changed, in the convention of the repository's recent commits."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from textwrap import fill
from typing import Self

from kata import KataError, Project, Run, read_text
from kata_plugins.git.command import Git
from kata_plugins.git.leftovers import is_doc, is_test
from kata_plugins.git.locate import in_main_checkout
from kata_plugins.git.references import without_commands
from kata_plugins.processes.api import mask_secrets

#: A worker writes its commit's message in this file of its output folder.
MESSAGE_FILE = ".commit-message"
_WIDTH = 72
_LONGEST_MESSAGE = 4000
_SUBJECTS_READ = 30
_SUBJECTS_SHOWN = 5
_FILES_NAMED = 2
_CONVENTIONAL = r"(?i)(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^)]*\))?!?: +"
#: Git, Go and Linux begin a subject with the part of the project that it is about.
_AREA = r"[\w./-]+: +"
_TYPES_BY_TITLE = {
    "refactor": r"^(?:refactor|rename|move|extract|simplify|tidy|clean)\b",
    "perf": r"^(?:speed|optimi[sz]e)\b",
    "chore": r"^(?:bump|upgrade)\b",
    "feat": r"^(?:add|allow|support|implement)\b",
    "fix": r"\b(?:fix(?:es)?|repair|correct|bug|wrong(?:ly)?|crash(?:es)?|fails?|broken|incorrect(?:ly)?"
    r"|raises|throws|panics|hangs|leaks)\b",
}


@dataclass(frozen=True)
class _Convention:
    """What most of a repository's recent subjects have in common."""

    is_conventional: bool
    names_area: bool
    is_lower_case: bool
    has_full_stop: bool

    @classmethod
    def of(cls, subjects: list[str]) -> Self:
        def mostly(has: Callable[[str], object], among: list[str]) -> bool:
            return 2 * len(list(filter(has, among))) > len(among)

        is_conventional = mostly(re.compile(_CONVENTIONAL).match, subjects)
        names_area = not is_conventional and mostly(re.compile(_AREA).match, subjects)
        prefix = _CONVENTIONAL if is_conventional else _AREA if names_area else ""
        texts = [text[found.end() :] for text in subjects if (found := re.match(prefix, text))]
        is_lower_case = mostly(lambda text: text[:1].islower(), texts)
        return cls(is_conventional, names_area, is_lower_case, mostly(lambda text: text.endswith("."), texts))

    def subject(self, text: str, kind: str, paths: list[str], ending: str = "") -> str:
        """`kind` is a type of Conventional Commits. The text is cut so that `ending` fits."""
        prefix = f"{kind}: " if self.is_conventional else ""
        if self.names_area and paths:
            prefix = f"{PurePosixPath(paths[0]).parent.name or PurePosixPath(paths[0]).stem}: "
        # A word with any other character, such as `API` or `parse_date`, is a name.
        if re.match(r"[^\W\d_][a-z]*(?:[:,]? |$)", text):
            text = (text[0].lower() if self.is_lower_case else text[0].upper()) + text[1:]
        ending += "." if self.has_full_stop else ""
        return _cut(prefix + text.rstrip("."), _WIDTH - len(ending)) + ending


def message_request(folder: Path, run: Run, output_dir: Path) -> str:
    """Return the words that ask a worker for its commit's subject."""
    # A forge has added the number of the pull request, and a worker would make one up.
    subjects = [re.sub(r" \(#\d+\)$", "", one) for one in _recent_subjects(Git(folder), run)[:_SUBJECTS_SHOWN]]
    request = (
        f"If you change files, write one line that says what you changed in {output_dir / MESSAGE_FILE}. "
        f"It becomes the commit's subject, so keep it within {_WIDTH} characters"
    )
    examples = "".join(f"\n- {_cut(subject, 2 * _WIDTH)}" for subject in subjects)
    return f"{request}, and follow the form of this repository's own:{examples}" if subjects else f"{request}."


def commit_message(
    folder: Path, run: Run, paths: list[str], workers_own: Path | None, *, is_merging: bool, fix: str = ""
) -> str:
    """Return the worker's message for a commit of these paths. If it has none that is new to the run, make one."""
    git = Git(folder)
    used = {subject.casefold() for subject in _own_subjects(git, run, "HEAD")}
    candidates = map(without_commands, _derived(git, run, paths, fix, is_merging=is_merging))
    message = without_commands(_read_message(workers_own, folder)) or next(candidates)
    while message.partition("\n")[0].casefold() in used:
        message = next(candidates)
    return mask_secrets(message)


def summary_of_fix(project: Project, run: Run) -> str:
    """Return the run's one-line summary where its title would not say what changed: for an issue, or in a rework."""
    with suppress(KataError):  # The title will do if a file is gone or damaged.
        folder, bets = project.runs.folder(run.id), project.store.cycle(run.cycle_id).bets
        summaries = [one for one in folder.current_artifacts() if one.logical_name == "summary"]
        if summaries and (run.round > 1 or any(bet.issue_refs for bet in bets if bet.id == run.bet_id)):
            text = read_text(folder.file(summaries[-1].file_path)).replace("\0", "").strip()
            return "" if "\n" in text else text
    return ""


def landing_message(folder: Path, run: Run, tip: str, *, squash: bool) -> str:
    """Return the message of the commit that lands a run's branch, which is at `tip`."""
    git, title = Git(folder), _title(run)
    if not squash:
        convention, paths = _Convention.of(_recent_subjects(git, run)), _changed_paths(git, run, tip)
        room = _WIDTH - len(convention.subject('Merge ""', "chore", paths))
        quoted = title if len(title) <= room else f"{_cut(title, room - 3)}..."
        subject = convention.subject(f'Merge "{quoted}"', "chore", paths)
        return without_commands(f"{subject}\n\n{fill(run.title, _WIDTH)}\n\nFrom branch {run.branch}.")
    subjects = _own_subjects(git, run, tip)
    parts = "".join(f"* {one}\n" for one in reversed(subjects)) if len(subjects) > 1 else ""
    return without_commands(f"{change_subject(folder, run, tip)}\n\n{parts}\nKata run {run.id}")


def change_subject(folder: Path, run: Run, tip: str) -> str:
    """Return the subject of one commit that holds all the work of a run's branch, which is at `tip`."""
    git = Git(folder)
    subjects, paths = _own_subjects(git, run, tip), _changed_paths(git, run, tip)
    if len(subjects) == 1:
        return subjects[0]  # A single commit has said it all already, and has met any hook.
    return _Convention.of(_recent_subjects(git, run)).subject(_title(run), _kind(run, paths), paths)


def _changed_paths(git: Git, run: Run, tip: str) -> list[str]:
    return _code_first(list(git.changed_files(run.base_commit or "HEAD", tip) or ()))


def _derived(git: Git, run: Run, paths: list[str], fix: str, *, is_merging: bool) -> Iterator[str]:
    """Yield messages without end, the most telling first. `fix` is a line to use in place of the run's title."""
    convention, title, paths = _Convention.of(_recent_subjects(git, run)), _title(run), _code_first(paths)
    kind, files = _kind(run, paths), _file_names(paths)
    if is_merging:
        target = git.ask("name-rev", "--name-only", "--no-undefined", "--refs=refs/heads/*", "MERGE_HEAD")
        kind, texts = "chore", [f"Merge {re.split('[~^]', target)[0] if target else 'the target branch'}"]
    elif run.round > 1:
        texts = [*filter(None, [_without_marks(fix)]), f"Rework {files}", f"Rework {files} again"]
    elif kind == "test" and not re.search(r"(?i)\btest", title):
        texts = [f"Add tests for: {title}", f"Update {files}"]
    else:
        texts = [_without_marks(fix) or title, f"Update {files}"]
    body = fill(run.title, _WIDTH)
    for text in texts:
        subject = convention.subject(text, kind, paths)
        yield subject if run.title.rstrip(".").casefold() in subject.casefold() else f"{subject}\n\n{body}"
    for number in count(2):
        yield f"{convention.subject(texts[-1], kind, paths, f' ({number})')}\n\n{body}"


def _title(run: Run) -> str:
    return _without_marks(run.title)


def _without_marks(line: str) -> str:
    """Return a line without a heading's marks, or a type of its own."""
    return re.sub(f"(?i)^(?:#+ +)?(?:{_CONVENTIONAL.removeprefix('(?i)')})?", "", line) or line


def _kind(run: Run, paths: list[str]) -> str:
    """Return the type that Conventional Commits would give a change."""
    if paths and all(map(is_test, paths)):
        return "test"
    if paths and all(map(is_doc, paths)):
        return "docs"
    if given := re.match(_CONVENTIONAL, run.title):
        return given[1].lower()
    return next((kind for kind, words in _TYPES_BY_TITLE.items() if re.search(words, run.title.lower())), "feat")


def _code_first(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: (is_doc(path), is_test(path), path))


def _file_names(paths: list[str]) -> str:
    names = list(dict.fromkeys(" ".join(PurePosixPath(path).name.split()) for path in paths))
    return " and ".join(names) if len(names) <= _FILES_NAMED else f"{names[0]} and {len(paths) - 1} other files"


def _read_message(file: Path | None, folder: Path) -> str:
    """Return a worker's message. A first line that is too long for a subject is repeated whole in the body."""
    if file is None or not file.is_file():
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        text = opened.read(_LONGEST_MESSAGE).replace(f"{folder}/", "")  # The worktree's path may name the user.
    text = mask_secrets(text, [folder, in_main_checkout(folder) or folder]).replace("\0", "").strip()
    line, _, body = text.partition("\n")
    subject = _cut(line, _WIDTH)
    whole_line = fill(line, _WIDTH) if subject != " ".join(line.split()) else ""
    return "\n\n".join(part for part in (subject, whole_line, body.strip()) if part)


def _cut(text: str, width: int) -> str:
    """Cut a text after a word. One with no space late enough, as Chinese has none, is cut at the width."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    end = text.rfind(" ", width // 3, width + 1)
    kept = text[: end if end > 0 else width]
    return re.sub(r"(?: (?:a|an|the|and|or|of|to|in|on|for|with|when|that|is|as))+$", "", kept).rstrip(" ,;:-(")


def _recent_subjects(git: Git, run: Run) -> list[str]:
    """Return the subjects from before the run, newest first. Those of bots follow the bot's convention."""
    options = ("--no-merges", f"--max-count={_SUBJECTS_READ}")
    commits = [line.partition("\t") for line in _log(git, "%an%x09%s", *options, run.base_commit or "HEAD")]
    return [subject for author, _, subject in commits if subject and not author.endswith("[bot]")]


def _own_subjects(git: Git, run: Run, tip: str) -> list[str]:
    """Return the subjects of the run's commits, newest first."""
    return _log(git, "%s", "--first-parent", f"{run.base_commit}..{tip}") if run.base_commit else []


def _log(git: Git, form: str, *arguments: str) -> list[str]:
    text = git.ask("log", "--no-show-signature", "--encoding=UTF-8", f"--format={form}", *arguments, "--")
    return text.encode(errors="replace").decode().split("\n") if text else []
