"""Shorten lists and texts for messages."""
