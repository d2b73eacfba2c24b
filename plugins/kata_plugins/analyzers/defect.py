"""Propose a fix for each defect that a run found."""
