"""Stages, pipelines, a line's overrides and intent routing."""
