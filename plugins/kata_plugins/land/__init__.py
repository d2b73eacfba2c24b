"""Merge finished runs' branches into the target, which is the branch of the project's main checkout."""
