"""Find the files and folders that a user names with `@`."""

import os
import re
from pathlib import Path

from kata import warn
from kata_agent.provider.messages import ToolCall

_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|(\S+))')
_PUNCTUATION = ".,;:!?)"


def calls_for_mentions(text: str, cwd: Path) -> dict[str, ToolCall]:
    """For each path, the call that shows it."""
    calls = {}
    for quoted, bare in _MENTION.findall(text):
        # The dots of `@.` and `@..` are the name itself.
        name = quoted or bare.rstrip(_PUNCTUATION) or bare
        path = cwd / os.path.expanduser(name)
        if os.path.isdir(path):
            calls[name] = ToolCall(id=f"@{name}", name="ls", arguments={"path": name})
        elif os.path.exists(path):
            calls[name] = ToolCall(id=f"@{name}", name="read", arguments={"file_path": name})
        elif "." in name or "/" in name:
            warn(f"@{name} is not a file, so nothing was attached for it.")
    return calls
