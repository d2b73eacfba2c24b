"""`kata doctor`: check every file, and every reference from one to another."""
