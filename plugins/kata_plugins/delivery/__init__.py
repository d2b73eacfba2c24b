"""What became of each bet's work, and the share of bets that were merged as delivered."""
