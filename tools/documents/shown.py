"""Recording which files a result shows, so that a conversation can be held to later rights."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from langchain_core.tools import ToolException

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import note_files


def noting_files(kb: KnowledgeBase, function: Any) -> Callable[..., Any]:
    """A tool's function, which also notes each file that its result or its error shows."""

    @wraps(function)
    def noted(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except ToolException as error:
            note_files(_named_in(str(error), kb))
            raise
        text, passages = result if isinstance(result, tuple) else (result, [])
        if passages:
            note_files([passage.metadata["source"] for passage in passages])
        else:
            note_files(_named_in(text, kb))
        return result

    return noted


def _named_in(text: str, kb: KnowledgeBase) -> list[str]:
    """A listing shows files' titles, and an error may show a table's columns and cells."""
    files = kb.file_list()
    named = [name for name in [*files.counts, *files.problems] if name in text]
    with kb.tables() as entries:
        return named + [entry.file for entry in entries if entry.name in text]
