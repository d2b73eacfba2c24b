"""Executors that hand a step to another program."""
