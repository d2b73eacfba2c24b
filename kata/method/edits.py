"""Work out the edits that a change to the method comes to, and whether the method is sound after them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any

from kata.errors import InvalidInput, KataError
from kata.method.configuration import setting, stored_settings, with_setting
from kata.method.knowledge import aim
from kata.method.needs import runs_in_need
from kata.method.validation import tried_out
from kata.models.base import to_json
from kata.models.change import Edit, MethodChange
from kata.models.config import Config
from kata.models.definitions import Flavor, Kata, Step
from kata.models.keys import stray_keys
from kata.models.learning import Learning
from kata.models.parsing import Rejected, parse
from kata.models.proposal import Proposal
from kata.store.definitions import METHOD_FOLDERS, DefinitionFiles
from kata.store.files import read_text
from kata.store.method import method_files, text_digest
from kata.store.paths import checked_name
from kata.store.state import Store
from kata.workspace import Workspace

_LEARNINGS = "knowledge/learnings/"
#: In a change's `based_on`, this comes before a setting's dotted name.
_SETTING = "config.json: "
#: Only `init` and an upgrade write these.
SKILL_FOLDER = "skill/"
BASE_FILE = "method/base.json"


@dataclass(frozen=True)
class Edits:
    """By the path in `.kata/`, and by the setting's dotted name."""

    files: dict[str, Edit]
    config: dict[str, Edit]

    def __bool__(self) -> bool:
        return bool(self.files or self.config)

    def undone(self) -> "Edits":
        return Edits(_reversed(self.files), _reversed(self.config))

    def settings(self, store: Store) -> dict[str, Any]:
        """The project's settings with these edits made."""
        settings = stored_settings(store)
        for name, edit in self.config.items():
            settings = with_setting(settings, name, edit.after)
        return settings

    def diff(self) -> str:
        texts = {name: (edit.before, edit.after) for name, edit in self.files.items() if name != BASE_FILE}
        if self.config:
            before = [_setting_line(name, edit.before) for name, edit in self.config.items()]
            after = [_setting_line(name, edit.after) for name, edit in self.config.items()]
            texts["config.json"] = ("".join(before), "".join(after))
        lines: list[str] = []
        for name, (old, new) in texts.items():
            # A learning gets its id only when it is applied, and one change must always give one diff.
            path = _LEARNINGS if name.startswith(_LEARNINGS) else name
            names = ("/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}")
            lines += unified_diff(_shown(name, old), _shown(name, new), *names, lineterm="")
        return "\n".join(lines)


def _reversed(edits: dict[str, Edit]) -> dict[str, Edit]:
    return {name: Edit(before=edit.after, after=edit.before) for name, edit in edits.items()}


def _effective(edits: dict[str, Edit]) -> dict[str, Edit]:
    return {name: edit for name, edit in edits.items() if edit.before != edit.after}


def _setting_line(name: str, value: Any) -> str:
    return "" if value is None else f"{name}: {json.dumps(value, ensure_ascii=False)}\n"


def _shown(name: str, text: str | None) -> list[str]:
    if text and name.startswith(_LEARNINGS):
        learning = json.loads(text)
        text = f"In the prompts of {learning['stageType']}: {learning['content']}"
    return (text or "").splitlines()


def path_in(store: Store, name: str) -> Path:
    """Raises for a file that is no part of the method, such as a plugin or a run's."""
    if name != BASE_FILE and not name.startswith((_LEARNINGS, SKILL_FOLDER)):
        _require_in_method_folder(name)
    return store.files.safe(store.path.joinpath(*map(checked_name, name.split("/"))))


def _require_in_method_folder(name: str) -> None:
    folders = tuple(f"{folder}/" for folder in METHOD_FOLDERS)
    if not name.startswith(folders):
        hint = f"It may edit files in {', '.join(folders)}."
        raise InvalidInput(f"A change to the method can't touch '{name}'.", hint)


def present_text(store: Store, name: str) -> str | None:
    path = path_in(store, name)
    return read_text(path).replace("\r\n", "\n") if path.exists() else None


def is_as_written(store: Store, name: str, text: str | None) -> bool:
    """Archiving a learning is no edit to it."""
    present = present_text(store, name)
    with suppress(ValueError, LookupError, TypeError):
        if name.startswith(_LEARNINGS):
            return _shown(name, present) == _shown(name, text)
    return present == text


def _present_digest(store: Store, name: str) -> str:
    if name.startswith(_SETTING):
        value = setting(stored_settings(store), name.removeprefix(_SETTING))
        return text_digest(json.dumps(value, sort_keys=True).encode())
    text = present_text(store, name)
    return "" if text is None else text_digest(text.encode())


def with_basis(store: Store, proposal: Proposal) -> Proposal:
    """Note what the files and settings that it changes are like now. A bad path is reported when it is shown."""
    if proposal.change is None:
        return proposal
    names = [*proposal.change.files, *(_SETTING + name for name in proposal.change.config)]
    try:
        basis = {name: _present_digest(store, name) for name in names}
    except KataError:
        basis = {}
    return proposal.replace(change=proposal.change.replace(based_on=basis))


def edited_since(store: Store, change: MethodChange) -> list[str]:
    return [name for name, digest in change.based_on.items() if _present_digest(store, name) != digest]


def edits_of(store: Store, change: MethodChange) -> Edits:
    """Without whatever is already as the change would have it."""
    texts = {name: text and text.replace("\r\n", "\n") for name, text in change.files.items()}
    for name in texts:
        if name.startswith(_LEARNINGS):
            raise InvalidInput(f"A change can't edit '{name}' as a file.", "Give it under `learnings`.")
        _require_in_method_folder(name)
    known = {(one.stage_type, one.content) for one in store.learnings() if not one.archived}
    for target, content in change.learnings.items():
        tier, aimed_at = aim(store, target)
        if (aimed_at, content) not in known:
            learning = Learning.build(
                content=content, category="advice", confidence=0.6, stage_type=aimed_at, tier=tier
            )
            texts[f"{_LEARNINGS}{learning.id}.json"] = (
                json.dumps(to_json(learning), ensure_ascii=False, indent=2) + "\n"
            )
    stored = stored_settings(store)
    files = {name: Edit(before=present_text(store, name), after=text) for name, text in texts.items()}
    config = {name: Edit(before=setting(stored, name), after=value) for name, value in change.config.items()}
    return Edits(_effective(files), _effective(config))


def require_sound(workspace: Workspace, edits: Edits) -> None:
    """Refuse edits that would bring a fault, or take away what an open run needs."""
    deleted = [name for name, edit in edits.files.items() if edit.after is None]
    if faults := [*new_faults(workspace, edits), *runs_in_need(workspace.store, deleted)]:
        listing = "".join(f"\n  - {fault}" for fault in faults)
        raise InvalidInput(
            f"That would leave the method broken:{listing}", "Nothing was changed.", code="invalid-change"
        )


def new_faults(workspace: Workspace, edits: Edits) -> list[str]:
    """The faults that the method would have after the edits, and does not have yet."""
    store = workspace.store
    present = {name: _readable(file) for name, file in method_files(store.path).items()}
    edited = present | {name: edit.after for name, edit in edits.files.items() if not name.startswith(_LEARNINGS)}
    known = set(_faults(workspace, present, stored_settings(store)))
    return [fault for fault in _faults(workspace, edited, edits.settings(store)) if fault not in known]


def _readable(file: Path) -> str | None:
    try:
        return read_text(file)
    except KataError:
        return None  # A picture beside the prompts, say.


def _faults(workspace: Workspace, texts: Mapping[str, str | None], settings: dict[str, Any]) -> list[str]:
    try:
        config = parse(Config, settings)
    except Rejected as cause:
        return [f"The config has an invalid {cause}."]
    kept = {name: text for name, text in texts.items() if text is not None}
    with tried_out(workspace, kept, config, shown_as=workspace.store.path) as (method, faults):
        faults += [f"The config has an {stray}" for stray in stray_keys(config)]
        return faults + list(_missing(method, config))


def _missing(method: DefinitionFiles, config: Config) -> Iterator[str]:
    """What is named but not there, or is there twice. Reading each file alone does not show these."""
    wanted = [("`flavors.default` in the config", stage, name) for stage, name in config.flavors.default.items()]
    for path in method.all_paths():
        try:
            definition = method.read(path)
            if isinstance(definition, Kata):
                hints = (definition.flavor_hints or {}).items()
                wanted += [(f"Kata {path.stem}", stage, name) for stage, hint in hints for name in hint.recommended]
            elif isinstance(definition, Flavor):
                if path.stem == definition.name and method.flavor_path(definition.stage_category, path.stem).exists():
                    yield f"Two files would define the flavor that flavors/{path.name} does."
                for step_type in dict.fromkeys(listed.step_type for listed in definition.steps):
                    if not method.step_path(step_type).exists():
                        yield f"The {definition.stage_category} flavor {definition.name} needs the step '{step_type}'."
            elif isinstance(definition, Step) and definition.prompt_template and method.prompt(definition) is None:
                yield f"The prompt of step {definition.type}, {definition.prompt_template}, is missing."
        except KataError:
            continue  # It is among the faults already.
    for user, stage, name in wanted:
        if not any(path.exists() for path in method.flavor_paths(stage, name)):
            yield f"{user} needs the {stage} flavor '{name}', which is then not defined."
