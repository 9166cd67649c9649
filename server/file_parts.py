"""OpenAI's `file` content parts. The endpoint keeps nothing, so they last for one request."""

import base64
import binascii
import mimetypes
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from toolrail.graphs.attachments import NotAttached, PassingFiles


class File(BaseModel):
    filename: str | None = None
    file_data: str | None = None  # a data URL, or bare base64


def read_files(passing: PassingFiles, asked: Sequence[File], earlier: Sequence[File]) -> None:
    """Read the question's files, and those of earlier messages.

    A bad earlier one is left out: an app sends it again with each question, and the conversation
    could never go on.
    """
    for file in asked:
        passing.add(*_decoded(file))
    for file in reversed(earlier):
        with suppress(NotAttached):
            passing.add(*_decoded(file))


def _decoded(file: File) -> tuple[str, bytes]:
    """Its name and content."""
    header, _, encoded = (file.file_data or "").rpartition(",")
    media_type = header.removeprefix("data:").partition(";")[0]
    name = file.filename or "file" + (mimetypes.guess_extension(media_type) or "")
    if not file.file_data:
        reason = "no file is stored here. Send its content as file_data, in place of a file_id"
        raise NotAttached("invalid_request", name, reason)
    try:
        return name, base64.b64decode("".join(encoded.split()), validate=True)
    except (binascii.Error, ValueError):
        raise NotAttached("invalid_request", name, "its file_data is not base64") from None
