"""What the model gets of a tool's result: its sources, and plain text a page at a time."""

import hashlib
import threading
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, ToolException, tool
from langgraph.prebuilt import ToolRuntime

from toolrail.graphs.limits import Limits
from toolrail.graphs.outcomes import READ_RESULT
from toolrail.graphs.passages import locate
from toolrail.graphs.runlog.masking import without_keys
from toolrail.graphs.turn.history import first_tokens
from toolrail.models.metadata import metadata
from toolrail.text import is_chinese, whole_characters

_STORED_CHARACTERS = 20_000_000  # for all conversations together; the oldest results go first


def sources_of(documents: Any) -> list[dict[str, Any]]:
    """Where retrieved documents came from. By LangChain's convention they are a tool's artifact."""
    sources = []
    for document in documents if isinstance(documents, list) else []:
        if isinstance(document, Document) and (
            name := document.metadata.get("source", document.id)
        ):
            places = {key: document.metadata.get(key) for key in ("heading", "page", "rows")}
            known = {key: place for key, place in places.items() if place not in (None, "")}
            sources.append({"id": document.id or str(name), "source": str(name), **known})
    return sources


def warnings_of(documents: Any, question: str) -> list[str]:
    """A tool's doubts about what it retrieved, in the question's language if it has them so.

    They travel beside the text, which anyone writes.
    """
    doubts = []
    for document in documents if isinstance(documents, list) else []:
        if isinstance(document, Document):
            chinese = is_chinese(question) and document.metadata.get("toolrail_warnings_zh")
            doubts += chinese or document.metadata.get("toolrail_warnings", [])
    return list(dict.fromkeys(doubts))


def unsupported_of(documents: Any) -> list[str]:
    """The figures that were flagged in a tool's own answer, which are no source for another."""
    flagged = []
    for document in documents if isinstance(documents, list) else []:
        if isinstance(document, Document):
            flagged += document.metadata.get("toolrail_unsupported", [])
    return list(dict.fromkeys(flagged))


class Pager:
    """Cuts long results, and holds the whole text in memory for the model to page through."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._texts: dict[str, str] = {}
        self._lock = threading.Lock()

    def tokens(self, state: Any) -> int:
        """How much of a result this turn's model sees at a time."""
        return self._limits.for_context(state["turn"].get("model_context")).result_tokens

    def cut(self, result: ToolMessage, tokens: int) -> None:
        """Leave the first page as the result's text, and note where its passages stand in it."""
        text = without_keys(whole_characters(_as_text(result.content)) or "(no output)")
        spans = locate(result.artifact, text)
        shown = len(text) if result.name == READ_RESULT else len(first_tokens(text, tokens))
        if shown < len(text):
            text = _within_store(text)
            metadata(result)["stored"] = self._store(text)
            text = self._page(text, result.tool_call_id, 0, tokens)
        result.content = text
        if spans:
            metadata(result)["passages"] = {
                id_: [start, min(end, shown)]
                for id_, (start, end) in spans.items()
                if start < shown
            }

    def reader(self) -> BaseTool:
        @tool(READ_RESULT, parse_docstring=True)
        def read_result(call_id: str, offset: int, runtime: ToolRuntime[Any, Any]) -> str:
            """Read on in a tool result that was cut short.

            Args:
                call_id: The id given where the result was cut.
                offset: The character to start from.
            """
            # Found through this conversation's messages, so no other conversation can name it.
            keys = {
                message.tool_call_id: metadata(message)["stored"]
                for message in runtime.state["messages"]
                if "stored" in metadata(message)
            }
            if not (text := self._texts.get(keys.get(call_id, ""))):
                raise ToolException(f"No result of call {call_id!r} is held any longer.")
            if not 0 <= offset < len(text):
                raise ToolException(f"The offset must be from 0 to {len(text) - 1}.")
            return self._page(text, call_id, offset, self.tokens(runtime.state))

        read_result.metadata = {"read_only": True}
        return read_result

    def _page(self, text: str, call_id: str, offset: int, tokens: int) -> str:
        page = first_tokens(text[offset:], tokens)
        end = offset + len(page)
        if end == len(text):
            return page
        return (
            f"{page}\n[Cut at character {end} of {len(text)}."
            f' For more, call {READ_RESULT}(call_id="{call_id}", offset={end}).]'
        )

    def _store(self, text: str) -> str:
        key = hashlib.sha256(text.encode()).hexdigest()
        with self._lock:
            self._texts.pop(key, None)
            self._texts[key] = text
            while sum(map(len, self._texts.values())) > _STORED_CHARACTERS:
                del self._texts[next(iter(self._texts))]
        return key


def _within_store(text: str) -> str:
    if len(text) <= _STORED_CHARACTERS:
        return text
    notice = f"\n[The rest was dropped: the whole result had {len(text)} characters.]"
    return text[: _STORED_CHARACTERS - len(notice)] + notice


def _as_text(content: str | list[Any]) -> str:
    """Chat-completions providers take only text in a tool result."""
    if isinstance(content, str):
        return content
    return "\n".join(
        block if isinstance(block, str) else block.get("text", f"[{block.get('type')} left out]")
        for block in content
    )
