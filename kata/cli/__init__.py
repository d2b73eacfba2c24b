"""The command line: it finds a command among the installed packages, runs it, and reports its result."""
