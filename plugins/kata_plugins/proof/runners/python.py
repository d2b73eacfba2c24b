"""Switch on the reporters for pytest and unittest, and make a copy of a tree import its own code."""

import json
import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from kata import KataError
from kata_plugins.git.api import Git, ignored_paths
from kata_plugins.proof.runners.junit import read_junit
from kata_plugins.proof.runners.runner import SuiteReport, SuiteRequest
from kata_plugins.proof.runners.shims import keep_in
from kata_plugins.proof.runners.streams import REPORTERS, StreamRunner

#: `<original top><os.pathsep><copy top>`, when the command runs in a copy of a tree.
COPY_VARIABLE = "KATA_COPY_OF"
_MODULES = ("sitecustomize", "kata_stream", "kata_pytest", "kata_unittest", "kata_copy")
_LAUNCHERS = ("python", "python3", "pytest", "coverage", "uv", "poetry")
_PASSED_BY_TOX = "KATA_*,PYTHONPATH,PYTHONDONTWRITEBYTECODE,PYTEST_ADDOPTS"


class Python(StreamRunner):
    """Puts both reporters on `PYTHONPATH`. A pytest that does not load the plugin from there writes JUnit XML."""

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        site = request.reports / "site"
        # Unlike `PYTEST_PLUGINS`, an entry point does no harm when the command replaces `PYTHONPATH`.
        package = site / "kata_reporter-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Metadata-Version: 2.1\nName: kata-reporter\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[pytest11]\nkata_pytest = kata_pytest\n")
        for module in _MODULES:
            shutil.copy(REPORTERS / f"{module}.py", site)
        if request.env.get(COPY_VARIABLE):
            (site / "copy.json").write_text(json.dumps(_describe_copy(request.env[COPY_VARIABLE])))
        fallback = shlex.join([f"--junitxml={request.reports / 'junit.xml'}", "--continue-on-collection-errors"])
        passing = [
            f"{table}.pass_env+={_PASSED_BY_TOX}" for table in ("testenv", "env_run_base", "tool.tox.env_run_base")
        ]
        return {
            **keep_in(request, "PYTHONPATH", str(site), os.pathsep, _LAUNCHERS),
            # Python takes a cached module for current if its source has the same size and second, as two versions may.
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": f"{fallback} {request.env.get('PYTEST_ADDOPTS', '')}",
            "KATA_PYTEST_FALLBACK": fallback,
            "TOX_OVERRIDE": ";".join(filter(None, [request.env.get("TOX_OVERRIDE"), *passing])),
        }

    def read(self, request: SuiteRequest) -> SuiteReport | None:
        report = super().read(request)
        fallback = read_junit(request.reports / "junit.xml", request.folder)
        if not fallback:
            return report
        return SuiteReport([*report.cases, *fallback], report.ended_early) if report else SuiteReport(fallback)


def _describe_copy(variable: str) -> dict[str, object]:
    """Return where the original and the copy are, and the ignored paths, which are still imported from the original."""
    original, copy = (os.path.realpath(path) for path in variable.split(os.pathsep, 1))
    # Each rerun asks, and a large tree is slow to list. The list lasts as long as the copy's own `.git`.
    kept, ignored = Path(copy, ".git", "kata-ignored"), []
    with suppress(KataError, OSError, ValueError):
        if kept.exists():
            ignored = json.loads(kept.read_bytes())
        else:
            ignored = ignored_paths(Git(Path(original)))
            kept.write_text(json.dumps(ignored))
    return {"original": original, "copy": copy, "ignored": [path.rstrip("/") for path in ignored]}
