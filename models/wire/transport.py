"""Posting one request through the OpenAI SDK, and reading its events within a deadline.

Events are read as plain JSON, since the SDK's typed ones refuse replies that can be repaired.
"""

import asyncio
import json
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager
from functools import cache
from typing import Any

import httpx
import httpx2
import openai

from toolrail.models.wire.faults import Fault, Stalled, refusal

CONNECT_TIMEOUT = 10
MAX_BYTES = 64_000_000
DONE = object()  # the last event of a reply that says that it is whole

# A user's `http_client` may be from either library.
_NETWORK_ERRORS = (httpx.HTTPError, httpx2.HTTPError, ssl.SSLError, TimeoutError)
_ssl_context = cache(httpx2.create_ssl_context)


class Post:
    """One attempt. The SDK's own timeout is for each read, which keep-alives would satisfy."""

    def __init__(self, path: str, body: bytes, timeout: float, **options: Any) -> None:
        limits = httpx2.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT))
        options |= {"timeout": limits, "max_retries": 0, "follow_redirects": False}
        self._request: dict[str, Any] = {"path": path, "content": body, "options": options}
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self._body, self._is_stream = bytearray(), False

    def events(self, sdk: openai.OpenAI) -> Generator[Any, None, None]:
        with self._as_faults():
            response = sdk.post(**self._request, cast_to=httpx2.Response, stream=True)
            with closing(response):
                for event in _event_source(map(self._take, response.iter_bytes()), response):
                    yield from self._read(event.data)
        yield from self._plain_body()

    async def aevents(self, sdk: openai.AsyncOpenAI) -> AsyncGenerator[Any, None]:
        with self._as_faults():
            async with asyncio.timeout(self._timeout):
                response = await sdk.post(**self._request, cast_to=httpx2.Response, stream=True)
            async with aclosing(response):
                async for event in _event_source(self._parts(response.aiter_bytes()), response):
                    for data in self._read(event.data):
                        yield data
        for data in self._plain_body():
            yield data

    async def _parts(self, raw: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        while True:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                data = await anext(raw, None)
            if data is None:
                return
            yield self._take(data)

    def _take(self, data: bytes) -> bytes:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        self._body += data
        if len(self._body) > MAX_BYTES:
            raise Fault(f"sent a reply of over {MAX_BYTES // 10**6} MB", retry=False)
        return data

    def _read(self, data: str) -> list[Any]:
        self._is_stream = True
        if data.strip() == "[DONE]":
            return [DONE]
        return [_json(data, "sent a broken stream event")] if data.strip() else []

    def _plain_body(self) -> list[Any]:
        """It is one event, whether or not a stream was asked for."""
        if self._is_stream or not (text := self._body.decode("utf-8-sig", "replace").strip()):
            return []
        return [_json(text, "sent something that is not a reply; check the base URL"), DONE]

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise refusal(error.status_code, error.body, error.response.headers) from None
        except (openai.APIConnectionError, *_NETWORK_ERRORS) as error:
            cause = error.__cause__ if isinstance(error, openai.APIError) else error
            kind = type(cause).__name__  # the same in both libraries
            if kind in ("ConnectError", "ConnectTimeout", "ProxyError"):
                what = "cannot be reached; check the base URL, the network, and that it runs"
            elif "Timeout" in kind:
                raise Stalled(self._timeout) from None
            else:
                what = "dropped the connection"
            raise Fault(what, said=str(cause), wait=0.2) from None


def _event_source(
    parts: Iterator[bytes] | AsyncIterator[bytes], sent: httpx2.Response
) -> httpx2.EventSource:
    """The events in `parts`, whatever type the server gave its body."""
    headers = {"Content-Type": "text/event-stream; charset=utf-8-sig"}
    response = httpx2.Response(200, headers=headers, content=parts, request=sent.request)
    return httpx2.EventSource(response, max_event_size=None)


def _json(text: str, what: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise Fault(what) from None


@cache
def http_clients(trust_env: bool, proxy: str | None) -> dict[str, Any]:
    """`ChatOpenAI`'s two clients, shared by all models."""
    options: dict[str, Any] = {"trust_env": trust_env, "proxy": proxy, "verify": _ssl_context()}
    sync = openai.DefaultHttpxClient(**options)
    return {"http_client": sync, "http_async_client": _ClientPerLoop(**options)}


class _ClientPerLoop(httpx2.AsyncClient):
    """A connection belongs to the loop that opened it, so one client fails on a second loop."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.settings = options
        self.clients: dict[object, tuple[httpx2.AsyncClient, object]] = {}

    async def send(self, request: httpx2.Request, **kwargs: Any) -> httpx2.Response:
        if (loop := asyncio.get_running_loop()) not in self.clients:
            lifetime = self._until_it_ends(loop)
            self.clients[loop] = await anext(lifetime), lifetime
        return await self.clients[loop][0].send(request, **kwargs)

    async def _until_it_ends(self, loop: object) -> AsyncGenerator[httpx2.AsyncClient, None]:
        try:
            async with openai.DefaultAsyncHttpxClient(**self.settings) as client:
                yield client  # asyncio.run closes unfinished generators as it ends
        finally:
            self.clients.pop(loop, None)
