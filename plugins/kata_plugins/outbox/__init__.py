"""Lets a worker record decisions, gaps and questions while its sandbox keeps `.kata/` read-only."""
