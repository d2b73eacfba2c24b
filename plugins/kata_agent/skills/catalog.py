"""Offer the discovered skills to the model, and add those that a user names to their message."""

import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from kata import NotFound
from kata_agent.skills.search import find_skills
from kata_agent.skills.skill import Skill

_COMMAND = re.compile(r"\s*/skill:(?P<name>\S*)\s*(?P<rest>.*)", re.DOTALL)
_MENTION = re.compile(r"(?<![\w$\\])\$(\w+(?:-\w+)*)(?![\w-])")
_INTRODUCTION = (
    "# Skills\n"
    "When a task matches a skill's description, read the skill's file first and follow it. "
    "Paths in a skill are relative to its folder."
)


@dataclass(frozen=True)
class Skills:
    all: dict[str, Skill] = field(default_factory=dict)

    @classmethod
    def discover(cls, root: Path, kata_dir: Path, settings: dict[str, Any]) -> "Skills":
        """Nothing is cached, so a second call is a rescan."""
        return cls(find_skills(root, kata_dir, settings))

    @property
    def folders(self) -> list[Path]:
        """Resolved at discovery, so that a link changed later opens no other folder."""
        return [skill.path.parent for skill in self.all.values()]

    def prompt_section(self) -> str:
        lines = [
            f"- {skill.name}: {skill.description} (file: {skill.path})"
            for skill in self.all.values()
            if skill.model_may_use
        ]
        return "\n".join([_INTRODUCTION, *lines]) if lines else ""

    def expand(self, text: str) -> str:
        """Put the body of each skill named by a leading `/skill:NAME` or by `$NAME` before the message."""
        names = []
        if command := _COMMAND.match(text):
            if command["name"] not in self.all:
                hint = f"The skills are: {', '.join(sorted(self.all))}." if self.all else "No skills were found."
                raise NotFound(f"There is no skill named {command['name']!r}.", hint)
            names.append(command["name"])
            text = command["rest"]
        names += [name for name in _MENTION.findall(text) if name in self.all]
        blocks = [_block(self.all[name]) for name in dict.fromkeys(names)]
        return "\n\n".join([*blocks, text] if text else blocks)


def _block(skill: Skill) -> str:
    return (
        f'<skill name="{escape(skill.name)}" file="{escape(str(skill.path))}">\n'
        f"Paths in this skill are relative to {skill.path.parent}.\n\n{skill.body}\n</skill>"
    )
