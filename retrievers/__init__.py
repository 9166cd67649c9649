"""The index of a user's documents, and ranking by words and by meaning."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolrail.retrievers.knowledge_base import KnowledgeBase
    from toolrail.retrievers.sync import SyncReport

__all__ = ["KnowledgeBase", "SyncReport"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that importing the tokeniser alone stays cheap.
    if name in __all__:
        from toolrail.retrievers import knowledge_base

        return getattr(knowledge_base, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
