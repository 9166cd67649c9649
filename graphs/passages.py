"""Where each retrieved passage stands in a tool's result.

A thread stores these places, and not a second copy of the text. They hold also where the artifact
was too big to store, and cover only what the model was shown.
"""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import ToolMessage

from toolrail.graphs.runlog.masking import without_keys
from toolrail.models.metadata import metadata
from toolrail.text import whole_characters

Spans = dict[str, list[int]]  # by a passage's id, its start and its end


def texts_of(artifact: Any) -> dict[str, str]:
    """The texts of an artifact's documents, by id. A checkpointer gives each back as a dict."""
    texts = {}
    for document in artifact if isinstance(artifact, list) else []:
        own = dict(document) if isinstance(document, Document | dict) else {}
        if own.get("type") == "Document" and own["page_content"]:
            id_ = own["id"] or own["metadata"].get("source")
            if id_:
                texts[str(id_)] = own["page_content"]
    return texts


def locate(artifact: Any, text: str) -> Spans:
    """The places of the documents that the text holds word for word."""
    spans = {}
    for id_, content in texts_of(artifact).items():
        shown = without_keys(whole_characters(content))
        before, label, _ = text.partition(f"[{id_}]")
        start = text.find(shown, len(before + label) if label else 0)
        if start >= 0:
            spans[id_] = [start, start + len(shown)]
    return spans


def spans_in(result: ToolMessage) -> Spans:
    """A result's passages. One that was stored without their places still has its artifact."""
    return metadata(result).get("passages") or locate(result.artifact, result.text)
