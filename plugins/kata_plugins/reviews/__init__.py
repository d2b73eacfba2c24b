"""Turn what reviewers keep asking for into learnings."""
