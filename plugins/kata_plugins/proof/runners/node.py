"""Switch on the reporters for node:test, jest, vitest and mocha."""

import json
from collections.abc import Mapping

from kata_plugins.proof.runners.runner import SuiteRequest
from kata_plugins.proof.runners.shims import keep_in
from kata_plugins.proof.runners.streams import REPORTERS, StreamRunner


class Node(StreamRunner):
    """One script, which every Node process loads first, serves all four."""

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        preload = json.dumps(str(REPORTERS / "preload.cjs"), ensure_ascii=False)
        return keep_in(request, "NODE_OPTIONS", f"--require {preload}", " ", ["node"])
