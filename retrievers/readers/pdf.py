"""PDF files, a section for each page."""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

from toolrail.retrievers.decoding import Unreadable
from toolrail.retrievers.splitting import Section
from toolrail.retrievers.tokenizer import HAN

MAX_PAGES = 5000
_PAGES_NAMED = 10
# A line that is full ends only because the page does; a short one is a title or a last line.
_WRAPPED_CHINESE = re.compile(rf"(?<=[^\n]{{19}}[{HAN}，、])\n(?=[{HAN}])")
_HYPHENATED = re.compile(r"(?<=[a-z]{2})-\n(?=[a-z]{2})")

# pypdf logs each flaw that it works around. Without a handler they would all reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
logger = logging.getLogger(__name__)


def pdf_sections(data: bytes, title: str) -> Iterator[Section]:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    # A file that only restricts printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("encrypted; save a copy without a password")
    if len(reader.pages) > MAX_PAGES:
        raise Unreadable(f"too large: over {MAX_PAGES} pages; split it")
    has_text, scans = False, []
    for number, page in enumerate(reader.pages, 1):
        text = _HYPHENATED.sub("", _WRAPPED_CHINESE.sub("", page.extract_text()))
        if text.strip():
            has_text = True
        elif _has_picture(page):
            scans.append(str(number))
        yield Section(text.replace("\0", ""), place={"page": number})
    if not has_text:
        raise Unreadable("no text, so probably scanned; run OCR on it first")
    if scans:
        pages = ", ".join(scans[:_PAGES_NAMED]) + (", ..." if len(scans) > _PAGES_NAMED else "")
        logger.warning(
            "The PDF %r has pages with no text (%s). Run OCR to index them.", title, pages
        )


def _has_picture(page: Any) -> bool:
    resources = page.get_inherited("/Resources")
    return isinstance(resources, dict) and "/XObject" in resources
