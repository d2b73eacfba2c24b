"""Rank and merge proposals, rule on them, and make the next cycle's bets of them."""
