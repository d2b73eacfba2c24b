"""What other plugins use to see what a shell command would do."""

from kata_plugins.shell.parser import NotUnderstood, Simple, Word, skim, split

__all__ = ["NotUnderstood", "Simple", "Word", "skim", "split"]
