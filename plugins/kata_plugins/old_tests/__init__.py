"""The old tests judge the new code."""
