"""The two checks that hold an upload for review."""
