"""Carry a run through a pull request: open it, follow it, and see it end."""
