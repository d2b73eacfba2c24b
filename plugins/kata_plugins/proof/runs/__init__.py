"""Judge a run's change with the engine of `kata check`, wherever a gate has the project's test command."""
