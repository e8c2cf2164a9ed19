"""`make bench`: times a real server through each interface, beside mcp-server-qdrant."""
