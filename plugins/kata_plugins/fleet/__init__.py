"""Drive runs and replays on other machines. Temporal hands out the jobs, and git carries code and records."""
