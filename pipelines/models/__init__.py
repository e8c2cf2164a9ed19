"""Stages, the pipelines made of them, and what a line changes about a pipeline."""

from pipelines.models.bindings import Binding, Override
from pipelines.models.pipelines import Pipeline, Step
from pipelines.models.stages import GateKind, Stage

__all__ = ["Binding", "GateKind", "Override", "Pipeline", "Stage", "Step"]
