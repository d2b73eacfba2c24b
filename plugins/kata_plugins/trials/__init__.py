"""Prove a change to the method on the project's own history: `kata method mine`, `trial` and `improve`."""
