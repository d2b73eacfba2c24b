"""Count toward budgets the tokens that the TypeScript kata recorded."""
