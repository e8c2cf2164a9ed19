"""Line > knowledge base > document > version > chunk."""

from knowledge.models.documents import PUBLISHED, Document, Flag, KnowledgeBase
from knowledge.models.versions import Mark, Version

__all__ = ["PUBLISHED", "Document", "Flag", "KnowledgeBase", "Mark", "Version"]
