"""Say, test by test, what a change is shown to do: `kata check`, and the same check in a run."""
