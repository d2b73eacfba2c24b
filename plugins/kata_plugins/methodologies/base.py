"""What a methodology offers now, and its base: the texts that it had when the project took them."""

import json
from dataclasses import dataclass
from pathlib import Path

from kata import (
    DamagedFile,
    InvalidInput,
    Methodology,
    Model,
    Project,
    Store,
    checked_name,
    instance_of,
    method_files,
    read_text,
    unknown,
)

#: The file in `.kata/` that holds each methodology's base.
BASE_FILE = "method/base.json"
#: Files' texts, by their paths in `.kata/`.
Texts = dict[str, str]


class _Bases(Model):
    #: By the methodology's name.
    installed: dict[str, Texts]


@dataclass(frozen=True)
class MethodOffer:
    """A methodology's files, by their paths in `.kata/`."""

    methodology: Methodology
    #: As it ships them now.
    texts: Texts
    #: As they were when the project took them.
    base: Texts


def offers(project: Project, name: str) -> list[MethodOffer]:
    """Read the methodology of that name, then the skills that are installed beside every methodology."""
    known = [answer.value for answer in project.plugins.call("kata_methodologies", instance_of(Methodology))]
    choices = [one for one in known if not one.is_skill]
    chosen = next((one for one in choices if one.name == name), None)
    if chosen is None:
        raise unknown("methodology", name, (one.name for one in choices))
    skills = [one for one in known if one.is_skill]
    return [MethodOffer(one, _offered_texts(one), _base(project.store, one)) for one in (chosen, *skills)]


def stored_bases(store: Store) -> dict[str, Texts]:
    """Return the base of each methodology that the project has taken, by its name."""
    file = store.path / BASE_FILE
    return dict(store.files.record(file, _Bases).installed) if store.files.exists(file) else {}


def bases_text(bases: dict[str, Texts]) -> str:
    """Return what `BASE_FILE` holds for these bases."""
    return json.dumps({"installed": bases}, ensure_ascii=False, indent=1, sort_keys=True) + "\n"


def has_text(store: Store, name: str, text: str) -> bool:
    try:
        return present_text(store, name) == text
    except DamagedFile:
        return False


def _offered_texts(methodology: Methodology) -> Texts:
    root = Path(methodology.path)
    files = {page.name: page for page in sorted(root.glob("*.md"))} if methodology.is_skill else method_files(root)
    if not files:
        raise InvalidInput(
            f"Methodology {methodology.name} has no files in {root}.", "Check that its package ships them."
        )
    return _as_installed(methodology, {name: read_text(file) for name, file in files.items()})


def _as_installed(methodology: Methodology, texts: Texts) -> Texts:
    folder = "skill/" if methodology.is_skill else ""
    return {folder + name: text.replace("\r\n", "\n") for name, text in texts.items()}


def _base(store: Store, methodology: Methodology) -> Texts:
    """Return the stored base. With none, return `first_base` if the project still has one of its texts unchanged."""
    bases = stored_bases(store)
    if methodology.name in bases:
        return dict(bases[methodology.name])
    is_in_use = store.config_file.exists() and (methodology.is_skill or methodology.name == store.config().methodology)
    if methodology.first_base is None or not is_in_use:
        return {}
    first = _as_installed(methodology, _unpacked(methodology.first_base))
    return first if any(has_text(store, name, text) for name, text in first.items()) else {}


def _unpacked(archive: Path) -> Texts:
    import tarfile

    texts = {}
    try:
        with tarfile.open(archive) as packed:
            for member in packed:
                if content := packed.extractfile(member):
                    texts[member.name.removeprefix("./")] = content.read().decode("utf-8-sig")
    except (OSError, EOFError, UnicodeDecodeError, tarfile.TarError) as error:
        raise InvalidInput(f"Cannot read {archive}: {error}", "Check that its package ships it.") from None
    return texts


def path_in(store: Store, name: str) -> Path:
    """Return the path of a file that is named as in `prompts/work.md`. Raises if it would lead out of the project."""
    return store.files.safe(store.path.joinpath(*map(checked_name, name.split("/"))))


def present_text(store: Store, name: str) -> str | None:
    """Return the text of such a file, with each line ending in a newline alone, or None if there is no file."""
    path = path_in(store, name)
    return read_text(path) if path.exists() else None
