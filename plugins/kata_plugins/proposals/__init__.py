"""How proposals are ranked, merged and packed into the next cycle."""
