"""What the event log shows of each step: `kata stats`, and the analyzer `friction`."""
