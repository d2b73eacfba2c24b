"""Put a small script in front of a program on `PATH`, so that it is reached behind make, npm and the like."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping

from kata_plugins.proof.runners.runner import SuiteRequest
from kata_plugins.proof.runners.streams import REPORTERS, REPORTS_VARIABLE, StreamRunner

#: A version manager such as pyenv may look along `PATH` and start the script again, in the same process.
_SCRIPT = """#!/bin/sh
program={program}
if [ "$KATA_SHIM" = "$$ $0" ]; then PATH=$(printf %s "$PATH" | tr : '\\n' | grep -vxF {folder} | paste -sd: -); fi
export KATA_SHIM="$$ $0"
if [ -n "${variable}" ]; then {action}; fi
exec "$program" "$@"
"""


def shim(request: SuiteRequest, programs: Iterable[str], action: str) -> dict[str, str]:
    """Return a `PATH` on which each installed program first runs a line of shell, unless a test started it."""
    folder, path = request.reports / "bin", request.env.get("PATH", os.defpath)
    folder.mkdir()
    searched = os.pathsep.join(str(request.folder / entry) for entry in path.split(os.pathsep))
    for name in programs:
        program = shutil.which(name, path=searched)
        if program:
            words = {"program": shlex.quote(program), "folder": shlex.quote(str(folder))}
            (folder / name).write_text(_SCRIPT.format(**words, variable=REPORTS_VARIABLE, action=action))
            (folder / name).chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{path}"}


def keep_in(
    request: SuiteRequest, variable: str, entry: str, separator: str, programs: Iterable[str]
) -> dict[str, str]:
    """Put an entry first in a variable. These programs put it back if the command has replaced the variable."""
    quoted = shlex.quote(entry)
    restored = f'{variable}={quoted}"${{{variable}:+{separator}${variable}}}"'
    action = f'case "${variable}" in *{quoted}*) ;; *) export {restored} ;; esac'
    return {
        variable: separator.join(filter(None, [entry, request.env.get(variable)])),
        **shim(request, programs, action),
    }


class Wrapped(StreamRunner):
    """A program such as `go`, which is started through the reporter of its name."""

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        reporter = shlex.join([sys.executable, "-BES", str(REPORTERS / f"kata_{self.name}.py")])
        return shim(request, [self.name], f'exec {reporter} "$program" "$@"')


class Node(StreamRunner):
    """Switches on the reporters for node:test, jest, vitest and mocha, by a script that every Node loads first."""

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        preload = json.dumps(str(REPORTERS / "preload.cjs"), ensure_ascii=False)
        return keep_in(request, "NODE_OPTIONS", f"--require {preload}", " ", ["node"])
