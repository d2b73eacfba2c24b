"""Make a small project, and run its tests through `run_suite`."""

import shlex
import shutil
import sys
from textwrap import dedent

import pytest

from kata_plugins.proof.runners.suite import run_suite

PYTHON = shlex.quote(sys.executable)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text).lstrip("\n"))
    return folder


def run(command, folder, files=None, *, timeout=200, **options):
    return run_suite(command, write(folder, files or {}), timeout=timeout, **options)


def outcomes(suite):
    return {case.id: case.outcome for case in suite.cases.values()}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")
