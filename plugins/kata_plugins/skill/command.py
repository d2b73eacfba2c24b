"""`kata skill`: put the skill where coding agents look for it."""

import shutil
from pathlib import Path

import click

from kata import InvalidInput, Invocation, KataError, replace_file, warn
from kata_plugins.skill.hook_files import with_hooks, without_hooks
from kata_plugins.skill.marked_block import with_block
from kata_plugins.skill.plugin import pages
from kata_plugins.skill.programs import PROGRAMS, Program, programs_in_use

_FOLDERS = (".agents/skills/kata", ".claude/skills/kata")
_HEADER = """\
---
name: kata
description: >-
  Work on a kata bet or run by this project's method. Use when asked to take, continue or finish a kata run, cycle or
  step, or to record its decisions, gaps and artifacts.
---

"""
_NOTICE = """\
## Kata

Work here is planned as kata runs. Before you work on one, read `.agents/skills/kata/SKILL.md`.
Start a task with `kata begin TEXT`, or take up a run with `kata next`, and end each step with `kata done`.
Never approve a human gate or trust a plugin yourself: ask a person.
"""
_for_option = click.option(
    "--for",
    "names",
    multiple=True,
    type=click.Choice([program.name for program in PROGRAMS], case_sensitive=False),
    help="An agent program; may be repeated. Default: those that the project shows signs of.",
)


@click.group()
def skill() -> None:
    """Teach coding agents to work through kata."""


@skill.command()
@click.option("--replace", is_flag=True, help="Overwrite skill files that have been edited.")
@click.option("--hooks", is_flag=True, help="Also set up hooks that hold the agent to kata's rules.")
@_for_option
@click.pass_obj
def install(kata: Invocation, replace: bool, hooks: bool, names: tuple[str, ...]) -> None:
    """Write SKILL.md for agents that read skills, and a marked block in their instruction files."""
    root = kata.project.work_dir
    programs = _chosen(root, names)
    if hooks and not programs:
        choices = ", ".join(program.name for program in PROGRAMS)
        raise InvalidInput("This project shows no sign of an agent program.", f"Name yours with --for: {choices}.")
    wanted, kept = _skill_files(root, replace)
    wanted |= _notices(root, programs)
    hooked = programs if hooks else []
    for program in hooked:
        path = _inside(root, program.hook_file)
        before = _content(path)
        if (after := with_hooks(program, before, path)) != before:
            wanted[path] = after
    for path, content in wanted.items():
        replace_file(path, content)

    lines = [f"Wrote {path}" for path in wanted]
    lines += [f"Kept {path}, which differs; --replace overwrites it." for path in kept]
    lines = lines or ["The skill is already installed."]
    lines += [f"For the hooks to run in {program.name}: {program.trust_step}" for program in hooked]
    reply: dict[str, object] = {"written": list(wanted), "kept": kept}
    if hooks:
        reply["hooks"] = [{"program": program.name, "trustStep": program.trust_step} for program in hooked]
        if not shutil.which("kata-hook"):
            warn("`kata-hook` is not on PATH. The hooks do nothing until the agent can find it there.")
    kata.reply(reply, "\n".join(lines))


@skill.command("remove-hooks")
@_for_option
@click.pass_obj
def remove_hooks(kata: Invocation, names: tuple[str, ...]) -> None:
    """Take kata's hooks out of the agent programs' settings."""
    root = kata.project.work_dir
    wanted = {}
    for program in _chosen(root, names):
        path = _inside(root, program.hook_file)
        before = _content(path)
        if (after := without_hooks(program, before, path)) != before:
            wanted[path] = after
    for path, content in wanted.items():
        if content:
            replace_file(path, content)
        else:
            path.unlink()
    lines = [f"Removed the hooks in {path}" for path in wanted]
    kata.reply({"removed": list(wanted)}, "\n".join(lines) or "No hooks are installed.")


def _chosen(root: Path, names: tuple[str, ...]) -> list[Program]:
    return [program for program in PROGRAMS if program.name in names] or programs_in_use(root)


def _skill_files(root: Path, replace: bool) -> tuple[dict[Path, bytes], list[Path]]:
    """Return the files to write, and the edited ones to keep."""
    texts = {("SKILL.md" if name == "skill.md" else name): text for name, text in pages().items()}
    texts["SKILL.md"] = _HEADER + texts["SKILL.md"]
    wanted = {_inside(root, f"{folder}/{name}"): text.encode() for folder in _FOLDERS for name, text in texts.items()}
    edited = [
        path for path, new in wanted.items() if path.exists() and path.read_bytes().replace(b"\r\n", b"\n") != new
    ]
    wanted = {path: new for path, new in wanted.items() if not path.exists() or (replace and path in edited)}
    return wanted, [] if replace else edited


def _notices(root: Path, programs: list[Program]) -> dict[Path, bytes]:
    """Return the instruction files whose notice is missing or outdated, with their new content."""
    wanted = {}
    for name in ("AGENTS.md", *(program.instruction_file for program in programs)):
        path = _inside(root, name)
        before = _content(path)
        imports_agents_md = name != "AGENTS.md" and {b"@AGENTS.md", b"@./AGENTS.md"} & set(before.split())
        if not imports_agents_md and (after := with_block(before, _NOTICE, path)) != before:
            wanted[path] = after
    return wanted


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _inside(root: Path, name: str) -> Path:
    """Resolve a path in the project. AGENTS.md is often a link, so links are followed unless they lead out."""
    path = (root / name).resolve()
    if not path.is_relative_to(root.resolve()):
        raise KataError(
            f"{root / name} leads outside the project.", "Replace the link with a file.", code="unsafe-path"
        )
    return path
