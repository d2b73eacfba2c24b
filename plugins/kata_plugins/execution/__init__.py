"""The section `execution` of the config, which several plugins read."""
