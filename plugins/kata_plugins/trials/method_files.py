"""Copy this project's method to another folder, for a replay or a fleet's worker."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from kata import KataError, Learning, Project, is_trusted, to_json


def method_files(project: Project, learnings: Iterable[Learning]) -> dict[str, bytes]:
    """Return the method's files by their paths in `.kata/`, without the config and the plugins."""
    files = {name: text.encode(errors="replace") for name, text in project.method.texts().items()}
    for learning in learnings:
        files[f"knowledge/learnings/{learning.id}.json"] = json_bytes(learning)
    return files


def trusted_plugins(project: Project) -> dict[Path, bytes]:
    """Return the source of each of the project's own plugins that is trusted and not disabled."""
    sources = {}
    for file in sorted((project.kata_dir / "plugins").glob("[!._]*.py")):
        if file.stem not in project.config.plugins.disabled:
            sources[file] = file.read_bytes()
    return {file: content for file, content in sources.items() if is_trusted(file, content)}


def json_bytes(record: object) -> bytes:
    return json.dumps(to_json(record)).encode()


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        if name.startswith("/") or ".." in name.split("/") or "\\" in name:
            raise KataError(f"The path {name!r} leads out of its folder.", code="refused-work")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
