"""What a stage starts with, and what its steps are given."""
