"""Confine the programs that run a worker's code."""
