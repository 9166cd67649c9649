"""Asking an outside service for JSON, so that every way it can fail is one clear tool error."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.tools import ToolException

from toolrail.tools.effects import READS

TIMEOUT = 10.0
MAX_REPLY_BYTES = 5_000_000
LOOKS_UP_OUTSIDE = READS | {"sends_outside": True}  # tool metadata


class HttpError(ToolException):
    """An error status or a reply that is not JSON. A caller may know what its service means."""

    def __init__(self, service: str, status: int, body: str) -> None:
        cause = {200: "sent no usable data", 429: "is limiting requests"}.get(status, "failed")
        super().__init__(f"{service} {cause} (HTTP {status}). Try again later.")
        self.status = status
        self.body = body


def get_json(service: str, url: str, params: Mapping[str, str | float]) -> Any:
    """Errors name the service and never the URL, which may hold a password."""
    import httpx

    deadline = time.monotonic() + TIMEOUT
    body = bytearray()
    try:
        with httpx.stream(
            "GET", url, params=params, timeout=TIMEOUT, follow_redirects=True
        ) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ToolException(f"{service} sent a reply that is too large.")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The reply trickled in.")
    except httpx.TimeoutException:
        raise ToolException(f"{service} did not answer within {TIMEOUT:g} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ToolException(f"{service} cannot be reached ({type(error).__name__}).") from None
    except (ImportError, ValueError):
        raise ToolException(
            f"{service} cannot be reached: ALL_PROXY or HTTPS_PROXY must start with http:// or "
            "socks5://."
        ) from None
    if reply.is_success:
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(body)
    raise HttpError(service, reply.status_code, body[:500].decode(errors="replace"))


@contextlib.contextmanager
def reading_reply(service: str) -> Iterator[None]:
    """A reply of the wrong shape is an outage, never data with gaps filled in."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError):
        raise ToolException(f"{service} sent no usable data. Try again later.") from None
