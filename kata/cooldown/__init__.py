"""Close a cycle: summarise its runs, and rank what the analyzers propose."""
