"""Python runs this at its start. It switches on kata's reporters, then runs the `sitecustomize` that it hides."""

import os
import sys


def _start():  # type: () -> None
    import importlib.machinery
    import importlib.util

    here = os.path.dirname(__file__)
    if os.path.exists(os.path.join(here, "copy.json")):
        importlib.import_module("kata_copy").install(os.path.join(here, "copy.json"))
    if "KATA_TEST_REPORTS" in os.environ:
        importlib.import_module("kata_unittest").install()
    later = [entry for entry in sys.path[sys.path.index(here) :] if entry != here]
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if hidden and hidden.loader:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules["sitecustomize"])


if __name__ == "sitecustomize" and sys.version_info[0] > 2:
    _start()
