"""`ChatOpenAI` for any chat-completions endpoint, with its replies repaired on the wire."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from toolrail.models.chunks import CorrectedModel, chat_result, last_chunk, text_chunk
from toolrail.models.wire import transport
from toolrail.models.wire.exchange import Exchange
from toolrail.models.wire.faults import Fault

TIMEOUT = 180.0
RETRIES = 3
_NO_KEY = "none"  # given to ChatOpenAI, which would otherwise take OPENAI_API_KEY to any host


class WireChatModel(CorrectedModel, ChatOpenAI):
    """Settings and `bind_tools` are ChatOpenAI's. Bound keywords go into the request's body."""

    # Whether the last reply began inside thinking, so that the next is held back until its end.
    _starts_thinking: bool = PrivateAttr(False)

    def __init__(
        self,
        *,
        model: str,
        base_url: str,
        api_key: str | SecretStr | None = None,
        timeout: float | None = None,
        **fields: Any,
    ) -> None:
        settings = {"max_retries": RETRIES, "require_finish_signal": False, **fields}
        settings |= {"model": model, "base_url": base_url, "api_key": api_key or _NO_KEY}
        settings |= {"timeout": timeout or TIMEOUT, "use_responses_api": False}
        settings |= {"client": "transport", "async_client": "transport"}  # so no SDK's are built
        super().__init__(**settings)
        transport.prepare(self._url)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False  # it would load as a plain ChatOpenAI

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Any:
        """By a tool call, since few providers take a JSON schema."""
        return BaseChatModel.with_structured_output(self, schema, **kwargs)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        exchange = self._exchange(messages, stop, kwargs | {"stream": False})
        for _piece in self._run(exchange):
            pass
        return chat_result(self._result(exchange))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        exchange = self._exchange(messages, stop, kwargs | {"stream": False})
        async for _piece in self._arun(exchange):
            pass
        return chat_result(self._result(exchange))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        exchange = self._exchange(messages, stop, kwargs | {"stream": True})
        yield from map(text_chunk, self._run(exchange))
        yield last_chunk(self._result(exchange), exchange.shown)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        exchange = self._exchange(messages, stop, kwargs | {"stream": True})
        async for piece in self._arun(exchange):
            yield text_chunk(piece)
        yield last_chunk(self._result(exchange), exchange.shown)

    def _run(self, exchange: Exchange) -> Iterator[str]:
        while exchange.message is None:
            fault = None
            try:
                with closing(transport.post(*self._request(exchange))) as body:
                    for data in body:
                        yield from exchange.feed(data)
            except Fault as error:
                fault = error
            if pause := exchange.end(fault):
                time.sleep(pause)

    async def _arun(self, exchange: Exchange) -> AsyncIterator[str]:
        while exchange.message is None:
            fault = None
            try:
                async with aclosing(transport.apost(*self._request(exchange))) as body:
                    async for data in body:
                        for piece in exchange.feed(data):
                            yield piece
            except Fault as error:
                fault = error
            if pause := exchange.end(fault):
                await asyncio.sleep(pause)

    def _exchange(
        self, messages: list[BaseMessage], stop: list[str] | None, kwargs: dict[str, Any]
    ) -> Exchange:
        params: dict[str, Any] = self._default_params | kwargs | ({"stop": stop} if stop else {})
        params = {k: v for k, v in params.items() if v is not None and not re.match("_|ls_", k)}
        limit = params.pop("max_completion_tokens", None)
        if limit := params.pop("max_tokens", limit):  # only OpenAI knows the newer name
            official = self._url.startswith("https://api.openai.com/")
            params["max_completion_tokens" if official else "max_tokens"] = limit
        if params.pop("stream_usage", self.stream_usage) is not False and params["stream"]:
            params["stream_options"] = {"include_usage": True}
        params.update(params.pop("extra_body", {}))
        return Exchange(
            messages,
            params,
            url=self._url,
            key=self._key,
            retries=self.max_retries or 0,
            starts_thinking=self._starts_thinking,
        )

    def _request(self, exchange: Exchange) -> tuple[str, dict[str, str], bytes, float]:
        headers = {"Content-Type": "application/json", "User-Agent": "toolrail"}
        if key := self._key:
            headers["Authorization"] = f"Bearer {key}"
        timeout = self.request_timeout if isinstance(self.request_timeout, int | float) else TIMEOUT
        return self._url, {**headers, **(self.default_headers or {})}, exchange.begin(), timeout

    def _result(self, exchange: Exchange) -> AIMessage:
        assert exchange.message is not None
        self._starts_thinking = exchange.reply.thinks_untagged
        return exchange.message

    @property
    def _url(self) -> str:
        base, mark, query = str(self.openai_api_base).partition("?")
        return f"{base.rstrip('/')}/chat/completions{mark}{query}"

    @property
    def _key(self) -> str:
        key = self.openai_api_key
        return (
            ""
            if not isinstance(key, SecretStr) or key == SecretStr(_NO_KEY)
            else key.get_secret_value()
        )
