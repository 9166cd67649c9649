"""The HTTP clients that all models share, and what they tell the SDK about a 429."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import httpx2
import openai

from toolrail.models import activity
from toolrail.models.wire.faults import refusal, requests_made

_THROTTLE_WAITS = (2, 15, 45)  # seconds; together they outlast a per-minute limit

logger = logging.getLogger(__name__)
_timed_out = ContextVar("timed_out", default=False)  # the last request of this thread or task
_ssl_context = cache(httpx2.create_ssl_context)


@cache
def http_clients(trust_env: bool, proxy: str | None) -> dict[str, Any]:
    """`ChatOpenAI`'s two clients, as its keyword arguments."""
    options: dict[str, Any] = {
        "trust_env": trust_env,
        "proxy": proxy,
        "verify": _ssl_context(),
        "follow_redirects": False,
    }
    sync = _Client(**options, event_hooks={"response": [_advise_retry]})
    return {"http_client": sync, "http_async_client": _ClientPerLoop(**options)}


def _advise_retry(response: httpx2.Response) -> None:
    """Give a 429 the headers that the SDK's retries go by, which most providers leave out.

    Without them the SDK would retry an empty balance, and give up on a rate limit within seconds.
    """
    if response.status_code != 429:
        return
    response.read()
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if not refusal(429, body).retry:
        response.headers["x-should-retry"] = "false"
    elif not response.headers.get("retry-after") and "retry-after-ms" not in response.headers:
        wait = _THROTTLE_WAITS[min(requests_made(response.request), len(_THROTTLE_WAITS)) - 1]
        response.headers["retry-after"] = str(wait)
        logger.warning("%s is limiting requests, for up to %s s.", response.url.host, wait)


@contextmanager
def _reporting_retries(request: httpx2.Request) -> Iterator[None]:
    """Tell whoever waits when a request is sent again after a timeout. The SDK says nothing."""
    if _timed_out.get() and requests_made(request) > 1:
        activity.report(activity.TRYING_AGAIN)
    _timed_out.set(False)
    try:
        yield
    except httpx2.TimeoutException:
        _timed_out.set(True)
        raise


class _Client(openai.DefaultHttpxClient):
    def send(self, request: httpx2.Request, **kwargs: Any) -> httpx2.Response:
        with _reporting_retries(request):
            return super().send(request, **kwargs)


class _ClientPerLoop(httpx2.AsyncClient):
    """One client for each event loop, since a connection belongs to the loop that opened it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.settings = options
        self.clients: dict[object, tuple[httpx2.AsyncClient, object]] = {}

    async def send(self, request: httpx2.Request, **kwargs: Any) -> httpx2.Response:
        loop = asyncio.get_running_loop()
        if loop not in self.clients:
            lifetime = self._until_it_ends(loop)
            self.clients[loop] = await anext(lifetime), lifetime
        with _reporting_retries(request):
            response = await self.clients[loop][0].send(request, **kwargs)
        if response.status_code == 429:
            await response.aread()
            _advise_retry(response)
        return response

    async def _until_it_ends(self, loop: object) -> AsyncGenerator[httpx2.AsyncClient, None]:
        try:
            async with openai.DefaultAsyncHttpxClient(**self.settings) as client:
                yield client  # asyncio.run closes unfinished generators as it ends
        finally:
            self.clients.pop(loop, None)
