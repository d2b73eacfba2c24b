"""Run git, and keep each run's branch, worktree and commits."""
