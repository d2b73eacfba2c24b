"""Run kata, and kill it at the first write about a pull request that is not listed in a file yet.

    python dying.py FILE ARGUMENTS...

The place is added to the file. Repeating the command until it ends thus kills it before and after each write to the
forge, each push, and each stored event of a request or a rework.
"""

import os
import re
import runpy
import signal
import sys
from pathlib import Path

from kata.run.editor import RunEditor
from kata.store import disk
from kata_plugins.forge.connection import Connection
from kata_plugins.forge.remote import Remote

_EVENT = r"pull-[a-z]+|run-reworked"


def _die_once(place):
    if place not in places.read_text().splitlines():
        with places.open("a") as listed:
            print(place, file=listed)
        os.kill(os.getpid(), signal.SIGKILL)


def _surround(owner, name, *, before=None, after=None):
    """Die around a function. `before` and `after` name the places from its arguments."""
    original = getattr(owner, name)

    def surrounded(*args, **options):
        for place in before(*args) if before else ():
            _die_once(f"before {place}")
        result = original(*args, **options)
        for place in after(*args) if after else ():
            _die_once(f"after {place}")
        return result

    setattr(owner, name, surrounded)


def _request(connection, method, path, body):
    return [f"{method} {path.split('/', 4)[4]}"]


def _push(remote, branch):
    return [f"push {branch}"]


def _emitted(editor, event_type, *_):
    return [f"{event_type} {editor.run.id}"] if re.fullmatch(_EVENT, event_type) else []


def _stored(path, data, *_):
    return [f"{found} {path.parent.name}" for found in re.findall(rf'"type": ?"({_EVENT})"', str(data))]


if __name__ == "__main__":
    places = Path(sys.argv.pop(1))
    _surround(Connection, "send", before=_request, after=_request)
    _surround(Remote, "push", before=_push, after=_push)
    _surround(RunEditor, "emit", before=_emitted)
    _surround(disk, "append", after=_stored)
    runpy.run_module("kata", run_name="__main__")
