"""Edit the method: apply a proposal's change, upgrade, delete a definition, and undo any of these."""
