"""What other plugins use to show a gap."""

from kata_plugins.gaps.records import PlacedGap, RecordedGap, SimilarGap

__all__ = ["PlacedGap", "RecordedGap", "SimilarGap"]
