"""Find the skills of a project and its user."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kata import DamagedFile, InvalidInput, warn
from kata_agent.config.files import user_folder
from kata_agent.skills.skill import Skill, read_skill

_FILE_NAME = "SKILL.md"
#: Other agents read these too, both in a project and in the home folder.
_SHARED_FOLDERS = (".agents/skills", ".claude/skills")


def find_skills(root: Path, kata_dir: Path, settings: dict[str, Any]) -> dict[str, Skill]:
    root, kata_dir = _real(root), _real(kata_dir.parent) / kata_dir.name
    configured = [root / os.path.expanduser(path) for path in _configured_paths(settings)]
    personal = [user_folder() / "skills", *(Path(os.path.expanduser("~"), name) for name in _SHARED_FOLDERS)]
    in_project = [kata_dir / "skills", *(root / name for name in _SHARED_FOLDERS)]
    # A folder's flag says that the project supplies it, so its skills must lie within the project.
    places = [(folder, folder not in personal) for folder in in_project]
    places += [(folder, False) for folder in personal]
    places += [(folder, Path(os.path.normpath(folder)).is_relative_to(root)) for folder in configured]
    for folder in configured:
        if not os.path.isdir(folder):
            warn(f"skills.paths names {folder}, which is not a folder.")

    skills: dict[str, Skill] = {}
    seen: set[Path] = set()
    for folder, is_confined in places:
        for path in _skill_files(folder, may_be_a_skill=folder in configured):
            real = _real(path.parent)
            if real in seen:
                continue
            if is_confined and not all(_is_within(part, root, kata_dir) for part in (real, _real(path))):
                warn(f"Skipped the skill {path}: it leads outside the project, to {_real(path)}.")
                continue
            seen.add(real)
            try:
                skill = read_skill(path)
            except DamagedFile as error:
                warn(f"Skipped the skill {path}: {error.message}.")
            except OSError as error:
                warn(f"Skipped the skill {path}: {error.strerror}.")
            else:
                _add(skill, path, skills)
    return skills


def _add(skill: Skill, path: Path, skills: dict[str, Skill]) -> None:
    first = skills.setdefault(skill.name, skill)
    if first is skill and skill.flaws:
        warn(f"Loaded the skill {path} as {skill.name}, but {'; '.join(skill.flaws)}.")
    elif not skill.is_copy_of(first):
        warn(f"Skipped the skill {path}: {first.path} has the same name and was found first.")


def _configured_paths(settings: object) -> list[str]:
    if not isinstance(settings, dict):
        raise InvalidInput('The `skills` setting must be an object, such as {"paths": ["team/skills"]}.')
    for key in settings:
        if key != "paths":
            raise InvalidInput(f"Unknown setting skills.{key}.", "The only one is skills.paths.")
    paths = settings.get("paths", [])
    if not isinstance(paths, list) or not all(isinstance(path, str) and path and "\0" not in path for path in paths):
        raise InvalidInput("skills.paths must be a list of folders.")
    return paths


def _skill_files(folder: Path, *, may_be_a_skill: bool) -> Iterator[Path]:
    if may_be_a_skill and os.path.lexists(folder / _FILE_NAME):
        yield folder / _FILE_NAME
        return
    for name in _names_in(folder):
        if name == _FILE_NAME:
            warn(f"Skipped the skill {folder / name}: it must be in a folder named after the skill.")
        elif not name.startswith("."):
            files = [file for file in _names_in(folder / name) if file.lower() == _FILE_NAME.lower()]
            if files:
                yield folder / name / files[0]


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        warn(f"Cannot look for skills in {folder}: {error.strerror}.")
        return []


def _is_within(path: Path, root: Path, kata_dir: Path) -> bool:
    # The kata folder need not be under `root`.
    return path.is_relative_to(root) or path.is_relative_to(kata_dir / "skills")


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this never raises on a loop of links."""
    return Path(os.path.realpath(path))
