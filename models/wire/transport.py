"""Posting one request through the OpenAI SDK, and reading its events within a deadline.

Events are read as plain JSON, since the SDK's typed ones refuse replies that can be repaired.
"""

import asyncio
import codecs
import json
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from functools import cache
from typing import Any

import httpx2
import openai

from toolrail.models.wire.faults import Fault, Stalled, refusal

CONNECT_TIMEOUT = 10
MAX_BYTES = 64_000_000
DONE = object()  # the last event of a reply that says that it is whole

_ssl_context = cache(httpx2.create_ssl_context)


class Post:
    """One attempt. The SDK's own timeout is for each read, which keep-alives would satisfy."""

    def __init__(self, path: str, body: bytes, timeout: float, **options: Any) -> None:
        limits = httpx2.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT))
        options |= {"timeout": limits, "max_retries": 0, "follow_redirects": False}
        self._request: dict[str, Any] = {"path": path, "content": body, "options": options}
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._body = bytearray()

    def events(self, sdk: openai.OpenAI) -> Generator[Any, None, None]:
        with self._as_faults():
            response = sdk.post(**self._request, cast_to=httpx2.Response, stream=True)
            with closing(response):
                parts = map(self._take, response.iter_bytes())
                timed = httpx2.Response(200, content=parts, request=response.request)
                yield from openai.Stream(cast_to=object, response=timed, client=sdk)
                with suppress(Exception):  # a connection is reused only if read to its end
                    list(parts)
        yield from self._ending()

    async def aevents(self, sdk: openai.AsyncOpenAI) -> AsyncGenerator[Any, None]:
        with self._as_faults():
            async with asyncio.timeout(self._timeout):
                response = await sdk.post(**self._request, cast_to=httpx2.Response, stream=True)
            async with aclosing(response):
                raw = response.aiter_bytes()
                timed = httpx2.Response(200, content=self._parts(raw), request=response.request)
                async for event in openai.AsyncStream(cast_to=object, response=timed, client=sdk):
                    yield event
                with suppress(Exception):
                    [part async for part in self._parts(raw)]
        for event in self._ending():
            yield event

    async def _parts(self, raw: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        while data := await asyncio.wait_for(anext(raw, b""), self._deadline - time.monotonic()):
            yield self._take(data)

    def _take(self, data: bytes) -> bytes:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        self._body += (data := self._decoder.decode(data).encode())
        if len(self._body) > MAX_BYTES:
            raise Fault(f"sent a reply of over {MAX_BYTES // 10**6} MB", retry=False)
        return data

    def _ending(self) -> list[Any]:
        """A plain body is one event, whether or not a stream was asked for."""
        body = self._body.strip()
        if not body.startswith((b"{", b"[", b"<")):
            return [DONE] if b"[DONE]" in body[-20:] else []
        try:
            return [json.loads(body, strict=False), DONE]
        except (ValueError, RecursionError):
            raise Fault("sent something that is not a reply; check the base URL") from None

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise refusal(error.status_code, error.body, error.response.headers) from None
        except (openai.APIConnectionError, ssl.SSLError, TimeoutError) as error:
            cause = error.__cause__ or error
            # By name, since a user's `http_client` may be from httpx or from httpx2.
            if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
                what = "cannot be reached; check the base URL, the network, and that it runs"
            elif isinstance(error, openai.APITimeoutError | TimeoutError):
                raise Stalled(self._timeout) from None
            else:
                what = "dropped the connection"
            raise Fault(what, said=str(cause), wait=0.2) from None
        except openai.APIError as error:
            raise refusal(200, error.body) from None
        except (json.JSONDecodeError, RecursionError):
            raise Fault("sent a broken stream event") from None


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
