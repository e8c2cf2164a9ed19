"""The `vibe` client: standard library only, Python 3.9 or later, handed out as one file by `bundle`."""
