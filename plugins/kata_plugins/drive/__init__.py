"""Have an executor do the steps of runs, unattended."""
