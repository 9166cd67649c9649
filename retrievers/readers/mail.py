"""A saved email: who wrote what to whom, and the files attached."""

import email
import email.policy
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from email.message import EmailMessage
from typing import cast

from toolrail.retrievers.decoding import Unreadable, decode
from toolrail.retrievers.readers.outline import Block, Heading, Part, sections
from toolrail.retrievers.readers.webpage import html_blocks
from toolrail.retrievers.splitting import Section

Read = Callable[[str, bytes], Iterable[Part]]  # any file, given its name and content

_MAX_DEPTH = 20  # of messages within messages

logger = logging.getLogger(__name__)


def mail_sections(data: bytes, title: str, read: Read) -> Iterator[Part]:
    message = email.message_from_bytes(
        data.lstrip(b"\xef\xbb\xbf\r\n"), policy=email.policy.default
    )
    if not (message["from"] or message["subject"] or message["to"]):
        raise Unreadable("not an email: it has no sender, recipient or subject")
    return _message(message, title, read, 0)


def _message(message: EmailMessage, title: str, read: Read, depth: int) -> Iterator[Part]:
    if depth > _MAX_DEPTH:
        raise Unreadable(f"too deep: over {_MAX_DEPTH} messages inside one another")
    subject = str(message["subject"] or "")
    yield from sections([Heading(-1, subject), *_body(message, title)])
    for attached in _attachments(message):
        name = attached.get_filename() or ""
        if attached.get_content_type() == "message/rfc822":
            yield from _message(attached.get_content(), title, read, depth + 1)
        elif name and (attached.is_attachment() or not attached["content-id"]):  # not a logo
            try:
                parts = list(read(name, _content(attached)))
            except Unreadable as reason:
                logger.warning("%r, attached to %r, is skipped: %s.", name, title, reason)
            else:
                yield from (_under(f"{subject} > {name}".strip(" >"), part) for part in parts)


def _body(message: EmailMessage, title: str) -> Iterator[Block]:
    fields = ("From", "To", "Cc", "Date")
    yield "\n".join(f"{field}: {message[field]}" for field in fields if message[field])
    # Of two versions, a mail program shows the HTML.
    body = cast(EmailMessage | None, message.get_body(("html", "plain")))
    if body is not None and (content := _content(body)).strip():
        text = decode(content)
        yield from html_blocks(text, title) if body.get_content_subtype() == "html" else [text]


def _attachments(message: EmailMessage) -> Iterator[EmailMessage]:
    for part in cast(Iterator[EmailMessage], message.iter_parts()):
        yield from _attachments(part) if part.get_content_maintype() == "multipart" else [part]


def _content(part: EmailMessage) -> bytes:
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def _under(heading: str, part: Part) -> Part:
    if isinstance(part, Section):
        return replace(part, heading=f"{heading} > {part.heading}".strip(" >"))
    own = part.place.get("heading", "")
    return replace(part, place=part.place | {"heading": f"{heading} > {own}".strip(" >")})
