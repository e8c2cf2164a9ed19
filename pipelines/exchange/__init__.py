"""Pipelines as YAML: reading, importing and exporting."""
