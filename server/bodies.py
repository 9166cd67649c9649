"""Reading a request's body, and refusing a request in OpenAI's shape."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse

from toolrail.graphs.workers import in_thread
from toolrail.models.errors import validation_message

MAX_BODY_BYTES = 1_000_000
MAX_BYTES_WITH_MEDIA = 72_000_000  # two files of the largest size, in base64
# Where OpenAI's format puts an image, a file or a recording. Within a text, quotes are escaped.
_MEDIA = re.compile(rb'("(?:url|image_url|file_data|data)"\s*:\s*")(?=[^"]{200})(?:[^"\\]++|\\.)*+')

Body = TypeVar("Body", bound=BaseModel)


class Refusal(Exception):
    """An HTTP error. The page picks its own words by the `code`."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    def body(self) -> dict[str, Any]:
        kinds = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
        kind = kinds.get(self.status, "invalid_request_error" if self.status < 500 else "api_error")
        return {"error": {"message": str(self), "type": kind, "param": None, "code": self.code}}

    def response(self) -> JSONResponse:
        # OpenAI's clients repeat a failed request, which would run its tools again.
        headers = {"Retry-After": "5"} if self.status == 429 else {"X-Should-Retry": "false"}
        return JSONResponse(self.body(), self.status, headers)


async def read_body(request: Request, shape: type[Body], *, with_media: bool = False) -> Body:
    """`with_media`: images and files have a larger limit of their own."""
    limit = MAX_BYTES_WITH_MEDIA if with_media else MAX_BODY_BYTES
    _check_size(int(request.headers.get("content-length", 0)), limit)
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        _check_size(len(data), limit)
    if len(data) > MAX_BODY_BYTES:
        _check_size(len(await in_thread(_MEDIA.sub, rb"\1", data)), MAX_BODY_BYTES)
    try:
        return shape.model_validate_json(data)
    except ValidationError as error:
        raise Refusal(400, "invalid_request", f"{validation_message(error)}.") from None


def _check_size(size: int, limit: int) -> None:
    """Starlette's own limit answers in plain text, which chat apps do not show."""
    if size > limit:
        message = f"The request is over {limit:,} bytes. Shorten it, or start a new conversation."
        raise Refusal(413, "too_large", message)
