"""Summarise runs for a cooldown."""
