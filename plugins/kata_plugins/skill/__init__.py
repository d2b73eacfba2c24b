"""The skill, and hooks for agent programs. `kata-hook` starts before every tool call, so nothing is imported here."""
