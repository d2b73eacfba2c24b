"""`kata ui`: an inbox in the browser."""
