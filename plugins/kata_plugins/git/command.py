"""Run git commands."""

from kata import Git, TrialMerge, is_secret_file

__all__ = ["Git", "TrialMerge", "is_secret_file"]
