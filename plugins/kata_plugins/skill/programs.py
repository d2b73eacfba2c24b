"""The agent programs that kata has hooks for."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Program:
    name: str
    #: A project that has one of these uses the program.
    signs: tuple[str, ...]
    #: Its JSON settings, or an extension that is wholly kata's.
    hook_file: str
    #: What a person must do before the hooks run.
    trust_step: str
    #: The events to list in JSON settings. An extension has none.
    events: tuple[str, ...] = ()
    instruction_file: str = "AGENTS.md"


_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
PROGRAMS = (
    Program(
        "claude",
        # Not `.claude` itself, which holds the skill in every project.
        ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/settings.json", ".claude/settings.local.json"),
        ".claude/settings.json",
        "start a new session, trust the folder if asked, and check the hooks with /hooks.",
        _EVENTS,
        "CLAUDE.md",
    ),
    Program("codex", (".codex",), ".codex/hooks.json", "trust the project, then each hook with /hooks.", _EVENTS),
    Program(
        "gemini",
        (".gemini", "GEMINI.md"),
        ".gemini/settings.json",
        "trust the folder. It warns once about new hooks.",
        ("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent"),
        "GEMINI.md",
    ),
    Program(
        "opencode",
        (".opencode", "opencode.json", "opencode.jsonc"),
        ".opencode/plugins/kata.js",
        "restart it. It has no trust step.",
    ),
    Program("pi", (".pi",), ".pi/extensions/kata.ts", "trust the project when asked, or start it with --approve."),
)


def programs_in_use(root: Path) -> list[Program]:
    return [program for program in PROGRAMS if any((root / sign).exists() for sign in program.signs)]
