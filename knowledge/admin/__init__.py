"""The owners' screens for knowledge bases and documents."""

from knowledge.admin import bases, deleted, documents

__all__ = ["bases", "deleted", "documents"]
