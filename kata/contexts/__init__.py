"""What hooks are given to look at. The engine fills them in."""
