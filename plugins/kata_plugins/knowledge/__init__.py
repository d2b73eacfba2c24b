"""Add to, search and prune what the project has learned."""
