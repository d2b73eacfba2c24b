"""Cache results in `.kata/trials/`, so that a command resumes after a kill and no replay is paid for twice."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from kata import Project, replace_file, to_json


def digest(*facts: object) -> str:
    return sha256(json.dumps(to_json(facts), sort_keys=True).encode()).hexdigest()[:24]


def result_files(project: Project) -> list[Path]:
    """Return a file for each finished trial, newest first. Each holds a `Section`."""
    return sorted((project.kata_dir / "trials").glob("*.result.json"), key=lambda file: -file.lstat().st_mtime)


class ResultCache:
    def __init__(self, project: Project) -> None:
        self._project = project

    def get(self, key: str) -> Any:
        with suppress(OSError, ValueError):
            return json.loads((self._project.kata_dir / "trials" / f"{key}.json").read_bytes())
        return None

    def put(self, key: str, value: object) -> None:
        replace_file(self._project.private_folder("trials") / f"{key}.json", json.dumps(to_json(value)).encode())
