"""Read pytest and unittest."""

import os
import shutil
from collections.abc import Mapping

from kata_plugins.proof.runners.runner import SuiteRequest
from kata_plugins.proof.runners.streams import REPORTERS, StreamRunner


class Pytest(StreamRunner):
    name = "pytest"

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        # Unlike `PYTEST_PLUGINS`, an entry point does no harm when the command replaces `PYTHONPATH`.
        package = request.reports / "kata_reporter-1.dist-info"
        package.mkdir()
        (package / "METADATA").write_text("Metadata-Version: 2.1\nName: kata-reporter\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[pytest11]\nkata_pytest = kata_pytest\n")
        return _importable(request, "kata_pytest.py", "kata_stream.py")


def _importable(request: SuiteRequest, *modules: str) -> dict[str, str]:
    for module in modules:
        shutil.copy(REPORTERS / module, request.reports)
    path = os.pathsep.join(filter(None, [str(request.reports), request.env.get("PYTHONPATH")]))
    # Python takes a cached module for current if its source has the same size and second, as two versions may.
    return {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
