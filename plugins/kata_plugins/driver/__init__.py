"""Have an executor do the steps, unattended, and land the work."""
