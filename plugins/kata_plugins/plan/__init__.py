"""`kata plan`: split a goal into bets, keep the plan true while they are built, and see the goal proved."""
