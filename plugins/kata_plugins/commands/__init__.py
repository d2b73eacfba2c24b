"""Kata's own commands, one module for each. They use the public API, as any package's commands do."""
