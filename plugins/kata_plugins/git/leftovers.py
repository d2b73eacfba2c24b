"""Tell from a new file itself that it is plainly no part of the work, such as a core dump or a file of secrets."""

import re
from pathlib import Path, PurePosixPath

from kata_plugins.processes.api import known_secrets

#: Installed packages. Git may not ignore them, and yet they are no part of the work unless it tracks them.
PACKAGE_FOLDERS = ("node_modules", ".venv", ".tox", ".nox")
CACHE_FOLDERS = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")
#: GitHub warns of a larger file, and refuses one of twice the size.
_LARGEST_MEGABYTES = 50
#: These say why a file is left out. Each follows the file's name in a sentence.
TOO_LARGE = f"is larger than {_LARGEST_MEGABYTES} MB"
SECRET = "may hold secrets"
_BYTES_READ = 1_000_000

_SECRET_FILE = r"\.env(?!.*\.(?:example|sample|template|dist)$)(?:\..+)?|\.netrc|\.pypirc|id_(?:rsa|ecdsa|ed25519)"
_LITTER = r"\.DS_Store|nohup\.out|\..+\.sw[op]"
#: An ELF file whose type, in either byte order, is that of a core dump; or a Mach-O file of that type.
_CORE_DUMP = rb"(?s)\x7fELF.{12}(?:\x04\x00|\x00\x04)|\xcf\xfa\xed\xfe.{8}\x04\x00\x00\x00"
_TEST_PATH = r"(?:^|[/._-])(?:[Tt]ests?|spec|fixtures?|testdata)[/._-]|Tests?\.\w+$"
_DOCS = r"\.(?:md|mdx|rst|adoc)$"
_CODE = (
    r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kts?|scala|[cf]s|php|exs?|swift|dart|lua|pl|r|hs|clj|zig"
    r"|[ch]|cc|[ch]pp|m|sh|bash|sql|tf|html|s?css)$"
)
_EXAMPLE = r"(?i)example(?!\.(?:com|org|net))|sample|fake|dummy|placeholder|your[_-]|x{6}"
#: Nobody is issued a token with a run such as these.
_MADE_UP = r"(?i)(\w)\1{5}|123456|abcdef"
#: Such a password is filled in later, as `${PASSWORD}` and `<password>` are.
_TEMPLATE = r"^[$%]|[{<]"
_SHORTEST_PASSWORD = 8
_SHORTEST_TOKEN = 20
#: A private key is so long that it may hold one of the words above by chance.
_LONGEST_EXAMPLE = 300


def is_secret_file(path: str) -> bool:
    """Return whether a new file of this name is left out of kata's commits and diffs."""
    return re.fullmatch(_SECRET_FILE, PurePosixPath(path).name) is not None


def is_test(path: str) -> bool:
    return re.search(_TEST_PATH, path) is not None


def is_doc(path: str) -> bool:
    return re.search(_DOCS, path) is not None


def is_source(path: str) -> bool:
    """Return whether a file is code or a document, which people write by hand."""
    return is_doc(path) or re.search(_CODE, path) is not None


def installed_folder(top: Path, path: str) -> str | None:
    """Return the folder of caches or installed packages that holds a file, with a slash at its end."""
    folder = ""
    for name in path.split("/")[:-1]:
        folder += f"{name}/"
        # A test may have packages as its data, and a folder named `venv` may be the project's own code.
        is_packages = name in PACKAGE_FOLDERS or (name == "venv" and (top / folder / "pyvenv.cfg").exists())
        if name in CACHE_FOLDERS or (is_packages and not is_test(folder)):
            return folder
    return None


def why_left_out(top: Path, path: str) -> str | None:
    """Return why a file that git does not track yet is no part of the work, or None if it is."""
    file = top / path
    if is_secret_file(path):
        return SECRET
    if re.fullmatch(_LITTER, file.name):
        return "was left by a program"
    if file.is_symlink() or not file.is_file():
        return None
    try:
        size = file.stat().st_size
        with file.open("rb") as opened:
            start = opened.read(_BYTES_READ)
    except OSError:
        return "can't be read"
    if re.match(_CORE_DUMP, start) and not is_test(path):
        return "is a core dump"
    if size > _LARGEST_MEGABYTES * 1_000_000:
        return TOO_LARGE
    # The work would be broken without a source file or a test's data, so a secret there makes the commit fail.
    may_be_dropped = not (is_source(path) or is_test(path) or b"\0" in start)
    return SECRET if may_be_dropped and real_secrets(path, start.decode(errors="replace")) else None


def real_secrets(path: str, text: str) -> list[str]:
    """Return the secrets in a file's text, apart from those that the file's name or they themselves call examples."""
    if re.search(f"{_EXAMPLE}|template", PurePosixPath(path).name):
        return []
    return [secret for secret in known_secrets(text) if could_be_real(secret)]


def is_made_up(secret: str, text: str) -> bool:
    """Return whether a secret in source code follows a pattern, or its line calls it an example."""
    if len(secret) <= _LONGEST_EXAMPLE and re.search(_MADE_UP, secret):
        return True
    before, _, after = text.partition(secret)
    line = before.rpartition("\n")[2] + after.partition("\n")[0]
    return re.search(_EXAMPLE, line) is not None


def could_be_real(secret: str) -> bool:
    """Return whether a secret is neither an example, nor a template, nor a plain word."""
    if len(secret) > _LONGEST_EXAMPLE:
        return True
    if re.search(_EXAMPLE, secret) or re.search(_TEMPLATE, secret):
        return False
    # A plain word is the usual stand-in for a password, as in `postgres://app:secret@db`.
    return len(secret) >= (_SHORTEST_PASSWORD if re.search(r"\d", secret) else _SHORTEST_TOKEN)
