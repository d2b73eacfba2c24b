"""What is recorded in a run: artifacts, decisions, gaps and usage."""
