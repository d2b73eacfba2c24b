"""Work out which files a tool call would write, and which kata commands it would give."""

import os
import re
from itertools import pairwise
from typing import Any

from kata_plugins.shell.api import skim
from kata_plugins.skill.hooks.commands import KataCommand

_MCP_TOOL = r"(?:mcp_+)?kata_+(\w+)"
_EDIT_TOOL = r"(?i)edit|write|replace|create|delete|move"
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PATCHED_FILE = r"(?m)^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ b/|--- a/)([^\t\r\n]+)"
_WRITES_EVERY_ARGUMENT = ("rm", "rmdir", "unlink", "mv", "tee", "touch", "truncate", "chmod")
_WRITES_LAST_ARGUMENT = ("cp", "ln", "install", "rsync")
_OPTIONS_THAT_NAME_NO_TARGET = ("--exclude", "--include", "--reference")
_CURRENT_FOLDER = r"\$PWD\b|\$\{PWD\}|\$\(pwd\)"
#: Words that can stand before the program that is really run.
_PREFIX = (
    r"\w+=.*|-.*|\d+[smh]?|[!{]|if|then|elif|else|while|until|do"
    r"|command|env|exec|nohup|sudo|time|timeout|xargs|uvx?|pipx|poetry|run|python[\d.]*"
)
_PREFIX_OPTIONS_WITH_A_VALUE = ("-u", "--project", "--from", "--with", "--python")


class ToolCall:
    def __init__(self) -> None:
        self.written: list[str] = []
        self.kata_commands: list[KataCommand] = []

    def add_files(self, names: list[str], cwd: str) -> None:
        for name in names:
            # A variable may lead anywhere, so the current folder says nothing about `$TMPDIR/notes`.
            self.written.append(_path(name, os.sep if name.startswith("$") else cwd))

    def add_script(self, script: str, cwd: str) -> None:
        start = cwd
        #: The current folder of each subshell that has changed its own.
        folders: dict[tuple[int, ...], str] = {(): start}
        for simple in skim(re.sub(_CURRENT_FOLDER, ".", script)):
            cwd = folders[max((key for key in folders if simple.subshells[: len(key)] == key), key=len)]
            redirects = (redirect.partition(" ") for redirect in simple.redirects)
            self.add_files([target for operator, _, target in redirects if ">" in operator], cwd)
            words = _from_program([word.text for word in simple.words])
            program, *arguments = words or [""]
            if program in ("kata", "$KATA_BIN", "${KATA_BIN}"):
                self.kata_commands.append(KataCommand(arguments, cwd))
            elif program in ("cd", "pushd", "popd"):
                # `popd`, `cd -` and `cd "$ROOT"` most often lead back to where the script began.
                is_named = arguments and not arguments[-1].startswith(("-", "$"))
                folders[simple.subshells] = _path(arguments[-1], cwd) if is_named else start
            elif program in ("sh", "bash", "zsh") and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[-2]):
                self.add_script(arguments[-1], cwd)
            elif program in ("apply_patch", "patch") or words[:2] == ["git", "apply"]:
                if not {"--check", "--dry-run"} & set(arguments):
                    self.add_files(re.findall(_PATCHED_FILE, script), cwd)
            else:
                self.add_files(_written_arguments(program, arguments), cwd)


def read_tool_call(tool: str, given: dict[str, Any], cwd: str) -> ToolCall:
    call = ToolCall()
    script = given.get("command") or given.get("cmd")
    if mcp_tool := re.fullmatch(_MCP_TOOL, tool):
        arguments = [*mcp_tool[1].split("_"), given.get("run") or "", f"--flavor={given.get('flavor') or ''}"]
        call.kata_commands.append(KataCommand(arguments, cwd))
    elif "patch" in tool.lower():
        call.add_files(re.findall(_PATCHED_FILE, "\n".join(map(str, given.values()))), cwd)
    elif re.search(_EDIT_TOOL, tool):
        call.add_files([given[key] for key in _PATH_KEYS if given.get(key)], cwd)
    elif isinstance(script, str):
        call.add_script(script, _path(given.get("workdir") or given.get("dir_path") or "", cwd))
    return call


def _from_program(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        program = os.path.basename(word)
        is_prefix = any(re.fullmatch(_PREFIX, form, re.DOTALL) for form in (word, program))
        is_option_value = index > 0 and words[index - 1] in _PREFIX_OPTIONS_WITH_A_VALUE and program != "kata"
        if not is_prefix and not is_option_value:
            return [program, *words[index + 1 :]]
    return []


def _written_arguments(program: str, arguments: list[str]) -> list[str]:
    names = [
        argument
        for previous, argument in pairwise(["", *arguments])
        if not argument.startswith("-") and previous not in _OPTIONS_THAT_NAME_NO_TARGET
    ]
    if program in _WRITES_EVERY_ARGUMENT:
        return names
    if program in _WRITES_LAST_ARGUMENT:
        return names[:1] if "-t" in arguments else names[-1:]
    if program in ("sed", "perl") and any(re.match(r"-[Enpr0]*i|--in-place", argument) for argument in arguments):
        return names[1:]
    if program == "git" and arguments[:1] == ["-C"] and len(arguments) > 2:
        return [os.path.join(arguments[1], name) for name in _written_arguments("git", arguments[2:])]
    if program == "git" and names[:1] in (["rm"], ["mv"], ["clean"]):
        return [] if {"--cached", "--dry-run", "-n", "-e"} & set(arguments) else names[1:]
    if program == "find" and "-delete" in arguments:
        return names[:1]
    if program == "dd":
        return [name.removeprefix("of=") for name in names if name.startswith("of=")]
    return []


def _path(name: str, cwd: str) -> str:
    return os.path.join(cwd, os.path.expanduser(name))
