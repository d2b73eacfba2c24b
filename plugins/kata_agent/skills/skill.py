"""Read and check one SKILL.md."""

import codecs
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kata import DamagedFile
from kata_agent.skills.header import split_header

_KEBAB_CASE = r"[a-z0-9]+(?:-[a-z0-9]+)*"
_MAX_NAME = 64
_MAX_DESCRIPTION = 1024
#: A name and a description go into every request, so even one that is let pass has a limit.
_CUT_AT = 4096
_MAX_BYTES = 1024 * 1024
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path
    model_may_use: bool = True
    #: Kept from discovery, so that a file swapped for a link after it was checked is never sent.
    body: str = field(default="", repr=False)
    #: Where it departs from the Agent Skills format, in ways that leave it usable.
    flaws: tuple[str, ...] = ()

    def is_copy_of(self, other: "Skill") -> bool:
        return replace(self, path=other.path, flaws=other.flaws) == other


def read_skill(path: Path) -> Skill:
    """A DamagedFile gives the cause alone; the caller names the file."""
    header, body = split_header(_read_text(path))
    name, description = _text(header, "name"), _text(header, "description")
    if not description:
        raise DamagedFile("its header has no description")
    flaws = []
    if not name:
        name = path.parent.name
        flaws.append("its header has no name")
    if len(name) > _MAX_NAME or not re.fullmatch(_KEBAB_CASE, name):
        flaws.append(f"its name should be kebab-case and at most {_MAX_NAME} characters")
    if name != path.parent.name:
        flaws.append(f"its name differs from its folder's, {path.parent.name!r}")
    if len(description) > _MAX_DESCRIPTION:
        cut = f", and is cut at {_CUT_AT}" if len(description) > _CUT_AT else ""
        flaws.append(f"its description has {len(description)} characters, over the limit of {_MAX_DESCRIPTION}{cut}")
    is_disabled = _SWITCH.get(str(header.get("disable-model-invocation", "false")).lower())
    if is_disabled is None:
        is_disabled = True
        flaws.append("`disable-model-invocation` should be true or false, and is taken as true")
    # A name with a space could not follow `/skill:`.
    name = name.replace(" ", "-")[:_CUT_AT]
    return Skill(name, description[:_CUT_AT], path.parent.resolve() / path.name, not is_disabled, body, tuple(flaws))


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise DamagedFile("it is not a regular file")
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise DamagedFile("it is larger than 1 MiB")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        raise DamagedFile("it is not UTF-8 text") from None
    return re.sub(r"\r\n?", "\n", text)


def _text(header: dict[str, Any], key: str) -> str:
    value = header.get(key, "")
    if not isinstance(value, str):
        raise DamagedFile(f"its {key} must be text; put it in quotes")
    # YAML reads an escaped emoji as two surrogates, which no request could encode.
    return " ".join(value.split()).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
