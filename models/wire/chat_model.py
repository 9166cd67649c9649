"""`ChatOpenAI` for any OpenAI-compatible endpoint, with its replies repaired.

The SDK sends, retries and streams, and `ChatOpenAI` speaks both of OpenAI's APIs.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any, Self
from urllib.parse import parse_qsl

import httpx2
import openai
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from toolrail.models.chunks import CorrectedModel, chat_result, last_chunk, text_chunk
from toolrail.models.environment import on_this_machine
from toolrail.models.errors import ModelError
from toolrail.models.repair.calls import Json
from toolrail.models.wire.clients import http_clients
from toolrail.models.wire.exchange import Endpoint, Exchange
from toolrail.models.wire.faults import Fault, refusal
from toolrail.models.wire.payload import ask_for_a_call, fit_options, for_completions
from toolrail.models.wire.quirks import Quirk, known_quirks
from toolrail.models.wire.reply import CHOICE
from toolrail.models.wire.request import ToolNames, wire_messages
from toolrail.models.wire.responses import as_input

Messages = list[BaseMessage]

TIMEOUT = 180.0
RETRIES = 3
_NO_KEY = "none"  # given to ChatOpenAI, which would otherwise take OPENAI_API_KEY to any host


class WireChatModel(CorrectedModel, ChatOpenAI):
    """Settings and `bind_tools` are ChatOpenAI's. Bound keywords go into the request's body."""

    _endpoint: Endpoint = PrivateAttr()
    _build: Callable[[], Any] = PrivateAttr()

    def __init__(
        self,
        *,
        model: str,
        base_url: str,
        api_key: str | SecretStr | None = None,
        timeout: float | None = None,
        key_advice: str = "",
        model_advice: str = "",
        **fields: Any,
    ) -> None:
        given = {"api_key": api_key, "timeout": timeout, **fields}
        given |= {"key_advice": key_advice, "model_advice": model_advice}
        url, _, query = base_url.partition("?")
        key = api_key.get_secret_value() if isinstance(api_key, SecretStr) else api_key or ""
        quirks = known_quirks(url, model)
        responses = fields.pop("use_responses_api", None)  # None leaves the choice to the quirks
        ruled_out = {Quirk.RESPONSES_API} if responses is False else set()
        if responses:
            quirks.add(Quirk.RESPONSES_API)
        quirks -= ruled_out
        settings: dict[str, Any] = {
            "model": model,
            "base_url": url,
            "api_key": key or _NO_KEY,
            "timeout": timeout or TIMEOUT,
            "max_retries": RETRIES,
            "default_query": dict(parse_qsl(query)) or None,
            "use_responses_api": Quirk.RESPONSES_API in quirks,
            "stream_usage": True,
            "stream_chunk_timeout": None,  # `timeout` is for that
            "require_finish_signal": False,
            "openai_proxy": None,  # it is in the clients
            "http_socket_options": (),  # unused beside our clients, yet it would warn of a proxy
            **_clients(url, fields.pop("openai_proxy", None)),
        }
        super().__init__(**settings | fields)
        self._build = partial(type(self), model=model, base_url=base_url, **given)
        self._endpoint = Endpoint(key, key_advice, model_advice, quirks, ruled_out)

    def __reduce__(self) -> tuple[Any, ...]:
        """A client cannot be pickled, so the model is built anew."""
        return self._build, ()

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        clients = [value for name, value in vars(self).items() if name.endswith("client")]
        return super().__deepcopy__((memo or {}) | {id(c): c for c in [*clients, self._build]})

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False  # it would load as a plain ChatOpenAI

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Any:
        """By a tool call unless `method` says otherwise, since few providers take a JSON schema."""
        if kwargs.setdefault("method", "function_calling") == "function_calling":
            kwargs = {"tool_choice": "required", "parallel_tool_calls": None, **kwargs}
        return super().with_structured_output(schema, **kwargs)

    def _generate(
        self, messages: Messages, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        exchange = Exchange(self, self._endpoint, messages, kwargs)
        for _piece in self._ask(exchange, messages, kwargs | {"stop": stop}, stream=False):
            pass
        assert exchange.message
        return chat_result(exchange.message)

    async def _agenerate(
        self, messages: Messages, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        exchange = Exchange(self, self._endpoint, messages, kwargs)
        async for _piece in self._aask(exchange, messages, kwargs | {"stop": stop}, stream=False):
            pass
        assert exchange.message
        return chat_result(exchange.message)

    def _stream(
        self, messages: Messages, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        exchange = Exchange(self, self._endpoint, messages, kwargs)
        for piece in self._ask(exchange, messages, kwargs | {"stop": stop}, stream=True):
            yield text_chunk(piece)
        assert exchange.message
        yield last_chunk(exchange.message, exchange.shown)

    async def _astream(
        self, messages: Messages, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        exchange = Exchange(self, self._endpoint, messages, kwargs)
        async for piece in self._aask(exchange, messages, kwargs | {"stop": stop}, stream=True):
            yield text_chunk(piece)
        assert exchange.message
        yield last_chunk(exchange.message, exchange.shown)

    def _ask(
        self, exchange: Exchange, messages: Messages, options: Json, stream: bool
    ) -> Iterator[str]:
        """Ask `ChatOpenAI` until the exchange has its message. Yields the text to show."""
        options = options | {"tool_names": exchange.names}
        options.pop("stream", None)
        while exchange.message is None:
            if exchange.pause:
                time.sleep(exchange.pause)
            with exchange.attempt():
                if exchange.streams(stream):
                    for chunk in super()._stream(messages, **options):
                        yield from exchange.feed(chunk.message)
                else:
                    result = super()._generate(messages, stream=False, **options)
                    yield from exchange.feed(result.generations[0].message)

    async def _aask(
        self, exchange: Exchange, messages: Messages, options: Json, stream: bool
    ) -> AsyncIterator[str]:
        options = options | {"tool_names": exchange.names}
        options.pop("stream", None)
        while exchange.message is None:
            await asyncio.sleep(exchange.pause)
            with exchange.attempt():
                if exchange.streams(stream):
                    async for chunk in super()._astream(messages, **options):
                        for piece in exchange.feed(chunk.message):
                            yield piece
                else:
                    result = await super()._agenerate(messages, stream=False, **options)
                    for piece in exchange.feed(result.generations[0].message):
                        yield piece

    # ChatOpenAI calls the four methods below, which its other subclasses override too.

    def _use_responses_api(self, payload: Json) -> bool:
        return Quirk.RESPONSES_API in self._endpoint.quirks

    def _get_request_payload(self, input_: Any, **kwargs: Any) -> Json:
        quirks = self._endpoint.quirks
        names: ToolNames = kwargs.pop("tool_names")
        options = fit_options(kwargs, names, quirks)
        messages = wire_messages(input_, names)
        if names.required and Quirk.NO_FORCED_CALL in quirks:
            messages = ask_for_a_call(messages, names)
        if not self._endpoint.key:
            options["extra_headers"] = {"Authorization": openai.omit} | {
                **(self.default_headers or {}),
                **options.get("extra_headers", {}),
            }
        if Quirk.RESPONSES_API not in quirks:
            return for_completions(super()._get_request_payload([], **options), messages, quirks)

        options.setdefault("store", bool(self.store))  # as private as a chat completion
        if Quirk.NO_ENCRYPTED_REASONING not in quirks:
            options.setdefault("include", [*(self.include or []), "reasoning.encrypted_content"])
        return super()._get_request_payload([as_input(message) for message in messages], **options)

    def _convert_chunk_to_generation_chunk(
        self, chunk: Json, default_chunk_class: Any = None, base_generation_info: Any = None
    ) -> ChatGenerationChunk:
        """The chunk's usage, and its choice unread, since ChatOpenAI drops what we can repair."""
        choices = chunk.get("choices")
        if chunk.get("error") or (not choices and chunk.keys() & {"code", "message", "msg"}):
            raise refusal(200, chunk)
        choice = choices[0] if isinstance(choices, list) and choices else {}
        usage = {"usage": chunk.get("usage") or (isinstance(choice, dict) and choice.get("usage"))}
        generation = super()._convert_chunk_to_generation_chunk(usage, AIMessageChunk, None)
        assert generation
        generation.message.response_metadata = {CHOICE: choice, "model_name": chunk.get("model")}
        return generation

    def _create_chat_result(self, response: Any, generation_info: Any = None) -> ChatResult:
        if not isinstance(response, openai.BaseModel):
            raise Fault("sent something that is not a reply; check the base URL")
        whole = response.model_dump(warnings=False)
        return ChatResult(generations=[self._convert_chunk_to_generation_chunk(whole)])


def _clients(url: str, proxy: str | None) -> dict[str, Any]:
    try:
        return http_clients(not on_this_machine(url), proxy)
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise ModelError(
            "The proxy in ALL_PROXY or HTTPS_PROXY cannot be used. Give an address that starts "
            "with http:// or socks5://."
        ) from None
