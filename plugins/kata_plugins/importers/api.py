"""What other plugins use to import bets, or to read a format of their own."""

from kata_plugins.importers.backlog import BacklogItem, BetImport, SkippedItem
from kata_plugins.importers.importing import import_bets

__all__ = ["BacklogItem", "BetImport", "SkippedItem", "import_bets"]
