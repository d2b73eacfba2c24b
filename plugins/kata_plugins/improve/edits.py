"""Turn a change to the method into edits of files and settings."""

import json
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

from kata import METHOD_FOLDERS, InvalidInput, KataError, Learning, MethodChange, Store, text_digest, to_json
from kata_plugins.improve.changes import Edit
from kata_plugins.improve.settings import setting, with_setting
from kata_plugins.knowledge.api import aim, checked_patterns
from kata_plugins.methodologies.api import BASE_FILE, present_text, stored_settings

LEARNINGS = "knowledge/learnings/"
#: In a change's `based_on`, this comes before a setting's dotted name.
_SETTING = "config.json: "


@dataclass(frozen=True)
class Edits:
    """Edits to files, by their paths in `.kata/`, and to settings, by their dotted names."""

    files: dict[str, Edit]
    config: dict[str, Edit]

    def __bool__(self) -> bool:
        return bool(self.files or self.config)

    def undone(self) -> "Edits":
        return Edits(_reversed(self.files), _reversed(self.config))

    def settings(self, store: Store) -> dict[str, Any]:
        """Return the project's settings with these edits made."""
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
            path = LEARNINGS if name.startswith(LEARNINGS) else name
            if path == LEARNINGS and new and json.loads(new).get("archived"):
                new = None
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
    if text and name.startswith(LEARNINGS):
        learning = json.loads(text)
        scope = f", for {' or '.join(learning['files'])}" if learning.get("files") else ""
        text = f"In the prompts of {learning.get('stageType') or learning['category']}{scope}: {learning['content']}"
    return (text or "").splitlines()


def require_editable(name: str) -> None:
    """Raise for a file that no logged change may write, such as a plugin or a run's."""
    if name != BASE_FILE and not name.startswith((LEARNINGS, "skill/")):
        _require_in_method_folder(name)


def _require_in_method_folder(name: str) -> None:
    folders = tuple(f"{folder}/" for folder in METHOD_FOLDERS)
    if not name.startswith(folders):
        hint = f"It may edit files in {', '.join(folders)}."
        raise InvalidInput(f"A change to the method can't touch '{name}'.", hint)


def is_as_written(store: Store, name: str, text: str | None) -> bool:
    """Return whether a file still has this text. Archiving a learning does not count as an edit."""
    require_editable(name)
    present = present_text(store, name)
    with suppress(ValueError, LookupError, TypeError):
        if name.startswith(LEARNINGS):
            return _shown(name, present) == _shown(name, text)
    return present == text


def _present_digest(store: Store, name: str) -> str:
    if name.startswith(_SETTING):
        value = setting(stored_settings(store), name.removeprefix(_SETTING))
        return text_digest(json.dumps(value, sort_keys=True).encode())
    require_editable(name)
    text = present_text(store, name)
    return "" if text is None else text_digest(text.encode())


def basis_of(store: Store, change: MethodChange) -> dict[str, str]:
    """Return a digest of each file and setting that the change would write, as it now is."""
    names = [*change.files, *(_SETTING + name for name in change.config)]
    try:
        return {name: _present_digest(store, name) for name in names}
    except KataError:
        return {}  # A bad path is reported when the change is shown.


def edited_since(store: Store, change: MethodChange) -> list[str]:
    return [name for name, digest in change.based_on.items() if _present_digest(store, name) != digest]


def _file_text(learning: Learning) -> str:
    return json.dumps(to_json(learning), ensure_ascii=False, indent=2) + "\n"


def edits_of(store: Store, change: MethodChange) -> Edits:
    """Work out a change's edits, leaving out whatever is already as the change would have it."""
    texts = {name: text and text.replace("\r\n", "\n") for name, text in change.files.items()}
    for name in texts:
        if name.startswith(LEARNINGS):
            raise InvalidInput(f"A change can't edit '{name}' as a file.", "Give it under `learnings`.")
        _require_in_method_folder(name)
    known = [(one.stage_type, one.content, one.files) for one in store.learnings() if not one.archived]
    patterns = checked_patterns(change.learning_files or ())
    for target, content in change.learnings.items():
        tier, aimed_at = aim(store, target)
        if (aimed_at, content, patterns) not in known:
            learning = Learning.build(
                content=content, category="advice", confidence=0.6, stage_type=aimed_at, tier=tier, files=patterns
            )
            texts[f"{LEARNINGS}{learning.id}.json"] = _file_text(learning)
    for learning in store.learnings():
        if learning.id in change.archive and not learning.archived:
            texts[f"{LEARNINGS}{learning.id}.json"] = _file_text(
                learning.replace(archived=True, archived_by_person=True)
            )
    stored = stored_settings(store)
    files = {name: Edit(before=present_text(store, name), after=text) for name, text in texts.items()}
    config = {name: Edit(before=setting(stored, name), after=value) for name, value in change.config.items()}
    return Edits(_effective(files), _effective(config))
