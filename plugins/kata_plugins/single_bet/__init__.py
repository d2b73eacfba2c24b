"""Begin one bet without planning a cycle, for `kata begin` and the MCP server."""
