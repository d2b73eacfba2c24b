"""Rank and merge proposals, accept or dismiss them, and make the next cycle's bets of them."""
