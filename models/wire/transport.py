"""Posting one request and reading its body as it arrives, within a deadline.

The OpenAI SDK is passed by: its typed requests and replies take most of a call's CPU, it raises on
replies that can be repaired, and its async client breaks on a second event loop.
"""

import asyncio
import json
import re
import ssl
import time
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx

from toolrail.models.errors import ModelError
from toolrail.models.wire.faults import Fault, Stalled, refusal

CONNECT_TIMEOUT = 10
_ERROR_BYTES = 20_000  # of an error's body, which is only quoted
_parsed = cache(httpx.URL)

_async_clients: dict[tuple[asyncio.AbstractEventLoop, bool], tuple[httpx.AsyncClient, object]] = {}


def prepare(url: str) -> None:
    """Load certificates and proxy settings now, so that no event loop waits for them."""
    try:
        _client(_is_remote(url))
    except (ImportError, ValueError, httpx.InvalidURL):
        raise ModelError(
            "The proxy in ALL_PROXY or HTTPS_PROXY cannot be used. Give an http:// address, "
            "or socks5:// after `pip install socksio`."
        ) from None


def post(
    url: str, headers: dict[str, str], body: bytes, timeout: float
) -> Generator[bytes, None, None]:
    deadline, error = time.monotonic() + timeout, b""
    with _as_faults(timeout):
        response = _client(_is_remote(url)).send(_request(url, headers, body, timeout), stream=True)
        try:
            for data in response.iter_bytes():
                if response.is_success:
                    yield data
                elif len(error := error + data) > _ERROR_BYTES:
                    break
                if time.monotonic() > deadline:  # httpx only times each read, and keep-alives pass
                    raise TimeoutError
        finally:
            response.close()
    _check(response, error)


async def apost(
    url: str, headers: dict[str, str], body: bytes, timeout: float
) -> AsyncGenerator[bytes, None]:
    deadline, error = asyncio.get_running_loop().time() + timeout, b""
    with _as_faults(timeout):
        async with asyncio.timeout_at(deadline):
            sender = await _async_client(_is_remote(url))
            response = await sender.send(_request(url, headers, body, timeout), stream=True)
        async with aclosing(response):
            parts = response.aiter_bytes()
            while len(error) <= _ERROR_BYTES:
                async with asyncio.timeout_at(deadline):  # not round the yield: that is the caller
                    data = await anext(parts, None)
                if data is None:
                    break
                if response.is_success:
                    yield data
                else:
                    error += data
    _check(response, error)


def _request(url: str, headers: dict[str, str], body: bytes, timeout: float) -> httpx.Request:
    limits = httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)).as_dict()
    options = {"timeout": limits}
    return httpx.Request("POST", _parsed(url), headers=headers, content=body, extensions=options)


@contextmanager
def _as_faults(timeout: float) -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        what = "cannot be reached; check the base URL, the network, and that the server runs"
        raise Fault(what, said=str(error), wait=0.2) from None
    except (httpx.TimeoutException, TimeoutError):
        raise Stalled(timeout) from None
    except (httpx.HTTPError, ssl.SSLError) as error:
        raise Fault("dropped the connection", said=str(error), wait=0.2) from None


def _check(response: httpx.Response, error: bytes) -> None:
    if not response.is_success:
        body = error.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
        raise refusal(response.status_code, body, _retry_after(response.headers))


def _retry_after(headers: httpx.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


@cache
def _is_remote(url: str) -> bool:
    """A proxy from the environment cannot reach this machine's own servers, and is not asked."""
    return not re.fullmatch(r"localhost|127(\.\d+){3}|::1", urlsplit(url).hostname or "")


@cache
def _options(remote: bool) -> dict[str, Any]:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
    return {"verify": httpx.create_ssl_context(), "limits": limits, "trust_env": remote}


@cache
def _client(remote: bool) -> httpx.Client:
    return httpx.Client(**_options(remote))


async def _async_client(remote: bool) -> httpx.AsyncClient:
    """The running loop's client, since a connection belongs to the loop that opened it."""
    key = asyncio.get_running_loop(), remote
    if key not in _async_clients:
        for other in list(_async_clients):
            if other[0].is_closed():
                _async_clients.pop(other, None)
        lifetime = _until_the_loop_ends(remote)
        _async_clients[key] = await anext(lifetime), lifetime
    return _async_clients[key][0]


async def _until_the_loop_ends(remote: bool) -> AsyncGenerator[httpx.AsyncClient, None]:
    async with httpx.AsyncClient(**_options(remote)) as client:
        yield client  # asyncio.run closes unfinished generators as it ends
