"""The report on one run: its facts, and the words for them."""
