"""Judge a workflow's step: whether it checks the work, whether kata does the same, and how kata could run it."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from kata import Config
from kata_plugins.analyzers.ci_checks.workflows import Job, Step
from kata_plugins.shell.api import skim

#: A step is taken for a check only if it says so. Most others prepare the runner, and would change the user's machine.
_CHECKING = re.compile(
    r"lint|check(?!out)|test|spec\b|typ(?:e|ing|os)|valid|verif|audit|quality|style|spell|fmt|format|build|compil"
    r"|pre-commit|prek|ruff|black|isort|flake8|mypy|pyright|clippy|rubocop|prettier|biome|\b(?:vet|tsc|tox|nox|docs)\b",
    re.IGNORECASE,
)
_PREPARES = re.compile(r"(?i)(?:install|set ?up|configure|prepare|update|pull|download|start|restore|cache)\b")
_INSTALLS = re.compile(
    r"(?<![\w-])(?:install|sudo|apt|apt-get|brew|choco|curl|wget|corepack|rustup)(?![\w-])"
    r"|\b(?:npm|pnpm|yarn|bun) (?:ci|i|add)(?!\S)|^yarn(?: --\S+)*$|\b(?:uv|pip|pdm) (?:sync|venv|add)\b|-m venv\b"
    r"|\bgo (?:get|mod download)\b|\bdotnet restore\b|\bcargo fetch\b|install[\w-]*\.\w+",
    re.MULTILINE,
)
_SHIPS = re.compile(
    r"deploy|publish|upload|(?<!--)release|\b(?:push|login|ssh|scp|rsync|kubectl|aws|gcloud|az|gh|vercel|netlify)\b"
    r"|\b(?:wrangler|flyctl|heroku|codecov|coveralls|apply|destroy|upgrade)\b",
    re.IGNORECASE,
)
_REWRITES = re.compile(
    r" (?:--fix|--write|--in-place|-w|--global)(?!\S)|\b(?:rm|mv|ln|sed -i|git|docker)\s|[ =](?:~|/(?!dev/))[\w/]"
    r"|^(?!.*(?:check|diff|lint| -l\b)).* (?:format|fmt)(?!\S)",
    re.MULTILINE,
)
_RUNNER_VALUE = re.compile(r"\{\{|\b(?:GITHUB|GITEA|FORGEJO|RUNNER)_")
#: A line with one of these can't be joined to the next by `&&` and mean the same.
_COMPOUND = re.compile(r"[;#(){}]|<<|\|\||[&|]$|^(?:if|for|while|until|case|set|source)\b|\[\[")
_SHELL_WORDS = {"if", "then", "else", "elif", "fi", "for", "while", "do", "done", "case", "esac", "!", "{", "}", "[["}
_CHORES = {"echo", "printf", "cd", "export", "set", "exit", "source", ".", "mkdir", "cp", "cat", "ls", "chmod", "sleep"}
#: These only start the program that does the checking.
_LAUNCHERS = re.compile(r"sh|bash|python[\d.]*|uvx?|poetry|pdm|hatch|tox|nox|np[mx]|pnpm|yarn|bunx?|make|just|run|exec")
_TEST_WORDS = {"test", "tests", "pytest", "unittest", "jest", "vitest", "mocha", "rspec", "nextest"}


def is_check(job: Job, step: Step) -> bool:
    """Return whether a step judges the work. One that only prepares, or that sends anything out, does not."""
    words = f"{step.name}\n{step.label if step.uses else _script(step)}"
    if job.entry.environment or _SHIPS.search(f"{job.id}\n{words}\n{step.run}") or _PREPARES.match(step.name):
        return False
    if step.uses:
        return bool(_CHECKING.search(step.label)) and "setup" not in step.label
    # A job's name, such as `lint`, usually describes its last script.
    if step == [one for one in job.entry.steps if not one.uses][-1]:
        words += f"\n{job.id} {job.entry.name}"
    return bool(_CHECKING.search(words)) and any(_tools(_script(step)))


def is_covered(step: Step, config: Config) -> bool:
    """Return whether the test command and the checks run every tool that the step runs, whatever their options."""
    project = config.project
    known = [tool for command in (project.test_command, *project.checks.values()) for tool in _tools(command or "")]
    known += [{word} for word in _TEST_WORDS if project.test_command]
    if step.uses:
        return any(word in step.label for tool in known for word in tool - {"check"})
    return all(any(own <= tool for own in known) for tool in _tools(_script(step)))


def obstacle(job: Job, step: Step, top: Path) -> str | None:
    """Return why kata can't run the step as a check, or None if it can."""
    step, script = job.with_defaults(step), _script(step)
    if step.uses:
        return "is an action, which has no command to copy"
    if job.entry.services or any("download-artifact" in one.uses for one in job.entry.steps):
        return "needs services, or the files of another job"
    if _RUNNER_VALUE.search(f"{script} {step.env} {step.working_directory}"):
        return "needs values or secrets that only CI has"
    if step.shell not in ("", "bash", "sh") or (not step.shell and "windows" in str(job.entry.runs_on)):
        return "is not written for a POSIX shell"
    if _INSTALLS.search(script):
        return "also installs something"
    if _REWRITES.search(script) or any(one.startswith(">") for simple in skim(script) for one in simple.redirects):
        return "may change files, or depends on git or on the runner's machine"
    for program, *_ in _calls(script):
        if not shutil.which(top / step.working_directory / program if "/" in program else program):
            return f"runs `{program}`, which is not installed here"
    return None


def command_of(job: Job, step: Step, top: Path, project_folder: Path) -> str:
    """Return one command that does in the project's folder what the step does in CI."""
    step, script = job.with_defaults(step), _script(step)
    folder = os.path.relpath(top / step.working_directory, project_folder)
    parts = [] if folder == "." else [f"cd {shlex.quote(folder)}"]
    if isinstance(step.env, dict) and step.env:
        parts.append("export " + " ".join(shlex.quote(f"{name}={value}") for name, value in step.env.items()))
    # A workflow that names bash gets `pipefail` too.
    options = "-eo pipefail -c" if step.shell == "bash" and "|" in script else "-ec"
    if options == "-ec" and _is_plain(script):
        parts += script.splitlines()
    else:
        parts.append(f"{step.shell or 'bash'} {options} {shlex.quote(script)}")
    return " && ".join(parts)


def _script(step: Step) -> str:
    """Return the step's script. If each line stands alone, its comments and the lines that install are left out."""
    lines = [line.strip() for line in re.sub(r" *\\\n *", " ", step.run).splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not _is_plain("\n".join(lines)):
        return step.run.strip()
    return "\n".join(line for line in lines if not _INSTALLS.search(line))


def _is_plain(script: str) -> bool:
    return not any(_COMPOUND.search(line) or line.count("'") % 2 or line.count('"') % 2 for line in script.splitlines())


def _calls(script: str) -> Iterator[list[str]]:
    """Yield the words of each program that a script starts, apart from chores such as `echo` and installing."""
    for simple in skim(re.sub(r"\$\{\{.*?\}\}", "$VALUE", script)):
        words = [word.text for word in simple.words]
        while words and words[0] != "for" and (words[0] in _SHELL_WORDS or re.match(r"\w+=", words[0])):
            del words[0]
        if words and words[0] not in {*_CHORES, "for"} and not _INSTALLS.search(" ".join(words)):
            yield words


def _tools(script: str) -> Iterator[set[str]]:
    """Yield the words that say what each call does: `uv run ruff check --no-fix .` gives `ruff` and `check`."""
    for words in _calls(script):
        names = {Path(word).name for word in words if not word.startswith("-")} - {"", "..."}
        if "--version" not in words:
            yield {name for name in names if not _LAUNCHERS.fullmatch(name)} or {" ".join(words)}
