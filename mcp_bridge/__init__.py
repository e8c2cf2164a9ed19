"""The MCP endpoint, agent set-up, hooks and the vibe client."""
