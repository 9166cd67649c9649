"""PDF files, a section for each page."""

import io
import logging
import re
from collections.abc import Iterator

from toolrail.retrievers.decoding import Unreadable
from toolrail.retrievers.splitting import Section
from toolrail.retrievers.tokenizer import HAN

MAX_PAGES = 5000
# A line that is full ends only because the page does; a short one is a title or a last line.
_WRAPPED_CHINESE = re.compile(rf"(?<=[^\n]{{19}}[{HAN}，、])\n(?=[{HAN}])")
_HYPHENATED = re.compile(r"(?<=[a-z]{2})-\n(?=[a-z]{2})")

# pypdf logs each flaw that it works around. Without a handler they would all reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def pdf_sections(data: bytes) -> Iterator[Section]:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    # A file that only restricts printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("encrypted; save a copy without a password")
    if len(reader.pages) > MAX_PAGES:
        raise Unreadable(f"too large: over {MAX_PAGES} pages; split it")
    has_text = False
    for number, page in enumerate(reader.pages, 1):
        text = _HYPHENATED.sub("", _WRAPPED_CHINESE.sub("", page.extract_text()))
        has_text = has_text or bool(text.strip())
        yield Section(text.replace("\0", ""), place={"page": number})
    if not has_text:
        raise Unreadable("no text, so probably scanned; run OCR on it first")
