"""Keep secrets and the paths of this machine out of the records, which are shared."""
