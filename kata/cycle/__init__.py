"""Cycles, their bets and budgets, and the proposals that become bets."""
