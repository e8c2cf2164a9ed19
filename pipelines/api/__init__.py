"""Stages, pipelines and bindings over REST."""
