"""A saved email: who wrote what to whom, and the files attached."""

import email
import email.policy
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from email.header import decode_header
from email.message import EmailMessage
from typing import cast

from toolrail.documents.decoding import Unreadable, decode
from toolrail.documents.readers.outline import Block, Heading, Part, sections
from toolrail.documents.readers.webpage import html_blocks
from toolrail.documents.splitting import Section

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
    subject = _header(message, "Subject")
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
    yield "\n".join(f"{field}: {_header(message, field)}" for field in fields if message[field])
    # Of two versions, a mail program shows the HTML.
    body = cast(EmailMessage | None, message.get_body(("html", "plain")))
    # Some programs cut the text in two where a file is attached.
    later = list(message.iter_parts())[1:] if message.get_content_subtype() == "mixed" else []
    rest = [p for p in later if p.get_content_maintype() == "text" and not p.get_filename()]
    for part in dict.fromkeys([body, *cast(list[EmailMessage], rest)]):
        if part is not None and (content := _content(part)).strip():
            text = decode(content)
            yield from html_blocks(text, title) if part.get_content_subtype() == "html" else [text]


def _header(message: EmailMessage, name: str) -> str:
    """Chinese mail programs write GBK bare, or under the name of GB2312, which has less."""
    text = str(message[name] or "")
    if "\ufffd" in text:
        raw = next(value for key, value in message.raw_items() if key.lower() == name.lower())
        pieces = [piece for piece, _ in decode_header(raw)]
        data = b"".join(
            p.encode(errors="surrogateescape") if isinstance(p, str) else p for p in pieces
        )
        with suppress(Unreadable):
            text = decode(data)
    return " ".join(text.split())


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
