"""Lending a run to a driver on another machine, and taking in what comes back."""
