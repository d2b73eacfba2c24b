"""`kata skill`: put the skill where coding agents look for it."""

from pathlib import Path

import click

from kata import Invocation, KataError, replace_file
from kata_plugins.skill import pages
from kata_plugins.skill.marked_block import with_block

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
`kata step next RUN --json` says what to do. Never approve a human gate or trust a plugin yourself: ask a person.
"""


@click.group()
def skill() -> None:
    """Teach coding agents to work through kata."""


@skill.command()
@click.option("--replace", is_flag=True, help="Overwrite skill files that have been edited.")
@click.pass_obj
def install(kata: Invocation, replace: bool) -> None:
    """Write SKILL.md for agents that read skills, and a marked block in AGENTS.md."""
    root = kata.project.work_dir
    texts = {("SKILL.md" if name == "skill.md" else name): text for name, text in pages().items()}
    texts["SKILL.md"] = _HEADER + texts["SKILL.md"]
    wanted = {_inside(root, f"{folder}/{name}"): text.encode() for folder in _FOLDERS for name, text in texts.items()}
    edited = [
        path for path, new in wanted.items() if path.exists() and path.read_bytes().replace(b"\r\n", b"\n") != new
    ]
    wanted = {path: new for path, new in wanted.items() if not path.exists() or (replace and path in edited)}
    agents = _inside(root, "AGENTS.md")
    before = agents.read_bytes() if agents.exists() else b""
    if (after := with_block(before, _NOTICE, agents)) != before:
        wanted[agents] = after
    for path, content in wanted.items():
        replace_file(path, content)
    kept = [] if replace else edited
    lines = [f"Wrote {path}" for path in wanted] + [
        f"Kept {path}, which differs; --replace overwrites it." for path in kept
    ]
    kata.reply({"written": list(wanted), "kept": kept}, "\n".join(lines) or "The skill is already installed.")


def _inside(root: Path, name: str) -> Path:
    """Links are followed, as AGENTS.md often is one, but not out of the project."""
    path = (root / name).resolve()
    if not path.is_relative_to(root.resolve()):
        raise KataError(
            f"{root / name} leads outside the project.", "Replace the link with a file.", code="unsafe-path"
        )
    return path
