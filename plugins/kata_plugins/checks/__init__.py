"""Check a gate's conditions, and find a project's test command."""
