"""Open a run that kata 0.1.0, kata 0.2.0 or the TypeScript kata stored. No other code knows those formats."""
