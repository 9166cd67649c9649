"""Which model ran a turn and what it cost, for the run log."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from toolrail.graphs.state import thread
from toolrail.models.driver.base import INNER_TAG
from toolrail.models.metadata import metadata

_TOKENS = ("input_tokens", "output_tokens", "cached_tokens")


def details(turn: Sequence[AnyMessage], record: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Run` that a turn's messages and its `record` in the state give."""
    tokens = Counter[str](record.get("tokens", {}))
    model = None
    decisions = []
    for message in turn:
        notes = metadata(message)
        tokens.update(_tokens_of(message))
        tokens.update(notes.get("nested_tokens", {}))
        model = message.response_metadata.get("model_name") or model
        if notes.get("decided"):
            decisions.append(notes["decided"])
    return {
        **{key: tokens[key] for key in _TOKENS},
        "thread": thread(),
        **{key: record[key] for key in ("run_id", "user", "caller", "context") if key in record},
        "model": model,
        "decisions": decisions,
    }


class _TokenCounter(BaseCallbackHandler):
    """Adds up model calls and their tokens. LangChain's own skips a reply that names no model."""

    run_inline = ignore_agent = ignore_chain = True

    def __init__(self) -> None:
        self.tokens = Counter[str]()
        self._lock = threading.Lock()

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        if INNER_TAG in (kwargs.get("tags") or []):
            return
        with self._lock:
            for choices in filter(None, response.generations):
                self.tokens.update(_tokens_of(getattr(choices[0], "message", None)), model_calls=1)


_counter: ContextVar[_TokenCounter | None] = ContextVar("toolrail_tokens", default=None)
register_configure_hook(_counter, inheritable=True)


@contextmanager
def counting_tokens() -> Iterator[Counter[str]]:
    """Count the calls and tokens of every LangChain model that is called within."""
    counter = _TokenCounter()
    previous = _counter.set(counter)
    try:
        yield counter.tokens
    finally:
        _counter.reset(previous)


def _tokens_of(message: object) -> dict[str, int]:
    if not isinstance(message, AIMessage) or not message.usage_metadata:
        return {}
    usage = message.usage_metadata
    cached = usage.get("input_token_details", {}).get("cache_read") or 0
    return dict(zip(_TOKENS, (usage["input_tokens"], usage["output_tokens"], cached), strict=True))
