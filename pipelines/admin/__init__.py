"""Stages, pipelines and bindings in the admin."""

from pipelines.admin import bindings, pipelines, stages

__all__ = ["bindings", "pipelines", "stages"]
