"""Report on a cycle or a run, as Markdown or as an offline page."""
