"""How a run moves: its state, its transitions and their gates."""
