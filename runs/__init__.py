"""The composer, stage progress, gates and recovery."""
