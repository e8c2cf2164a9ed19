"""The REST routes for knowledge bases, documents and search."""
