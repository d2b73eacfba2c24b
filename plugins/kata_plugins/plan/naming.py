"""Find the tests that a name stands for, among those that a runner reported."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from kata_plugins.proof.api import Case

_PARAMETERS = re.compile(r"\[.*\]$")
_BETWEEN_PARTS = re.compile(r"::| [>\u203a] ")
#: Some runners name a module or a package, and no file.
_FILE_ENDING = re.compile(r"\.[a-z]{1,4}(?=::)")
_NEAR_MATCHES = 3


def cases_named(name: str, cases: Collection[Case]) -> list[Case]:
    """Return the tests of this name, or else the error that kept their file from loading.

    Runners and people join a test's file, group and name in many ways, so only the words count. The test's own name
    must be whole, and what comes before it may be shortened. A name without parameters stands for all of them.
    """
    name = name.removeprefix("./")
    if exact := [case for case in cases if name in (case.id, _PARAMETERS.sub("", case.id))]:
        return exact
    unloaded = [case for case in cases if case.outcome == "error" and name.startswith(f"{case.id}::")]
    return unloaded or [case for case in cases if _is_called(case, name)]


def near_matches(name: str, cases: Collection[Case]) -> list[str]:
    """Return the ids of a few tests that may have been meant: those within a named file or group, or of like name."""
    ids = list(dict.fromkeys(_PARAMETERS.sub("", case.id) for case in cases))
    by_own_name = {_own_name(one): one for one in ids}
    alike = [by_own_name[one] for one in get_close_matches(_own_name(name), by_own_name, _NEAR_MATCHES)]
    within = [one for one in ids if one.startswith(name)]
    return (within or alike or get_close_matches(name, ids, _NEAR_MATCHES))[:_NEAR_MATCHES]


def _is_called(case: Case, name: str) -> bool:
    full = case.id if _PARAMETERS.search(name) else _PARAMETERS.sub("", case.id)
    given, own = _words(_FILE_ENDING.sub("", name)), _words(_own_name(full))
    if not own or given[-len(own) :] != own:
        return False
    known = iter(_words(f"{case.file or ''} {full}")[: -len(own)])
    return all(word in known for word in given[: -len(own)])


def _own_name(name: str) -> str:
    return _BETWEEN_PARTS.split(name)[-1]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
