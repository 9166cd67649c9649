"""Opening a PDF or a picture, and reading each page from its text layer or by OCR."""

import io
import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import pypdfium2

from toolrail.documents.decoding import Unreadable
from toolrail.documents.progress import Progress
from toolrail.documents.readers.outline import Block, Heading
from toolrail.documents.readers.pdf import ocr
from toolrail.documents.readers.pdf.drawings import drawings, objects_on
from toolrail.documents.readers.pdf.flow import blocks_of
from toolrail.documents.readers.pdf.fonts import keep_glyphless_text
from toolrail.documents.readers.pdf.geometry import Item
from toolrail.documents.readers.pdf.layout import items_of, rows_of
from toolrail.documents.readers.pdf.margins import Frame, contents
from toolrail.documents.readers.pdf.ruled import ruled_tables
from toolrail.documents.readers.pdf.struck import with_strikes
from toolrail.documents.readers.pdf.text_layer import TextLayer

MAX_PAGES = 5000
_PAGES_NAMED = 10
_STAMP = 80  # characters that a scanner or a signature may add to a scanned page
_OUTLINED_TEXT = 2000  # points of curves, on a page with no text
_STRIP = 2.5  # a long screenshot is read in strips, each this many times as tall as wide

logger = logging.getLogger(__name__)
_pdfium_lock = threading.Lock()  # PDFium must not be called from two threads


@dataclass
class Layers:
    """What the text layers of a run of pages hold.

    Attributes:
        scans: The indexes of the pages that need OCR.
        ends_in_contents: The last page lists the contents, and the next may go on with that.
    """

    indexes: range
    pages: list[list[Item]] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    scans: list[int] = field(default_factory=list)
    ends_in_contents: bool = False


def count_pages(data: bytes) -> int:
    with _pdfium_lock, closing(_open(data)) as pdf:
        _check_length(len(pdf))
        return len(pdf)


def read_layers(data: bytes, indexes: range) -> Layers:
    with _pdfium_lock, closing(_open(data)) as pdf:
        return _text_layers(pdf, indexes, in_contents=False)


def pdf_blocks(
    data: bytes, title: str, progress: Progress | None, read: Sequence[Layers] = ()
) -> Iterator[Block]:
    """`read` has all the pages in runs, if other processes have been through them."""
    with _pdfium_lock, closing(_open(data)) as pdf:
        _check_length(len(pdf))
        whole = _joined(pdf, read) if read else _text_layers(pdf, range(len(pdf)), False)
        pages, frames, scans = whole.pages, whole.frames, whole.scans
        bookmarks = _bookmarks(pdf)
        if ocr.is_installed():
            for done, at in enumerate(scans):
                _report(progress, done, len(scans))
                with closing(pdf[at]) as page:
                    picture = page.render(ocr.LONG_SIDE / max(page.get_size())).to_pil()
                items, frame = _recognised(picture)
                if items:
                    pages[at], frames[at] = items, frame
            _report(progress, len(scans), len(scans))
    if scans:
        _tell_of_scans(title, scans, has_text=any(pages))
    return blocks_of(pages, frames, bookmarks)


def picture_blocks(data: bytes, progress: Progress | None) -> Iterator[Block]:
    from PIL import Image, ImageOps, ImageSequence

    pages, frames = [], []
    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "TIFF", "BMP", "WEBP"]) as file:
        total = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
        _check_length(total)
        for done, page in zip(range(total), ImageSequence.Iterator(file), strict=False):
            _report(progress, done, total)
            drawn = ImageOps.exif_transpose(page).convert("RGBA")
            picture = Image.alpha_composite(Image.new("RGBA", drawn.size, "white"), drawn)
            read = [_recognised(strip) for strip in _strips(picture.convert("RGB"))]
            pages.append([item for items, _ in read for item in items])
            frames.append(read[0][1])
    _report(progress, total, total)
    return blocks_of(pages, frames, {})


def _tell_of_scans(title: str, scans: list[int], has_text: bool) -> None:
    if ocr.is_installed():
        outcome = "OCR has read them, and may have misread some figures"
    else:
        outcome = f"To read them, {ocr.INSTALL}"
    if not has_text:
        advice = "OCR found no text in it" if ocr.is_installed() else f"to read it, {ocr.INSTALL}"
        raise Unreadable(f"scanned, or with a text layer of garbage; {advice}")
    named = [str(at + 1) for at in scans[:_PAGES_NAMED]]
    if len(scans) > _PAGES_NAMED:
        named.append("...")
    message = "The PDF %r has pages with no usable text (%s). %s."
    logger.warning(message, title, ", ".join(named), outcome)


def _open(data: bytes) -> Any:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("encrypted; save a copy without a password") from None
        raise
    if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()  # draws the fields that their writer left undrawn
    return pdf


def _check_length(pages: int) -> None:
    if pages > MAX_PAGES:
        raise Unreadable(f"too large: over {MAX_PAGES} pages; split it")


def _joined(pdf: Any, runs: Sequence[Layers]) -> Layers:
    whole = Layers(range(len(pdf)))
    for run in runs:
        if whole.ends_in_contents:  # which its reader could not know
            run = _text_layers(pdf, run.indexes, in_contents=True)
        whole.pages += run.pages
        whole.frames += run.frames
        whole.scans += run.scans
        whole.ends_in_contents = run.ends_in_contents
    return whole


def _text_layers(pdf: Any, indexes: range, in_contents: bool) -> Layers:
    """`in_contents` says that the page before these lists the contents."""
    pages, frames, scans = [], [], []
    for at in indexes:
        if pdf.get_formtype():
            with closing(pdf[at]) as page:  # what was typed into the form becomes its text
                pypdfium2.raw.FPDFPage_Flatten(page.raw, pypdfium2.raw.FLAT_NORMALDISPLAY)
        with closing(pdf[at]) as page:
            objects = objects_on(page)
            keep_glyphless_text(objects)
            textpage = page.get_textpage()  # closes with the page
            layer = TextLayer(textpage)
            words, drawn = layer.words(), drawings(objects, layer.upright)
            left, bottom, right, top = page.get_bbox()
            ys = layer.upright(left, top)[1], layer.upright(right, bottom)[1]
            frames.append((min(ys), max(ys)))
            is_picture = drawn.picture_area > 0.5 * (right - left) * (top - bottom)
            is_drawn = not words and (drawn.picture_area or drawn.points > _OUTLINED_TEXT)
            if layer.is_garbled or is_drawn or (is_picture and textpage.count_chars() < _STAMP):
                scans.append(at)
            words = with_strikes(words, drawn.across, layer.characters)
            tables, words = ruled_tables(words, drawn.across, drawn.down, layer.characters)
            rows = rows_of(words)
            listed = contents(rows, in_contents)
            in_contents = bool(listed)
            del rows[listed.start : listed.stop]
            pages.append(items_of(rows, tables, layer.is_bold))
    return Layers(indexes, pages, frames, scans, in_contents)


def _bookmarks(pdf: Any) -> dict[int, list[Heading]]:
    found = defaultdict(list)
    for bookmark in pdf.get_toc():
        if (target := bookmark.get_dest()) and (page := target.get_index()) is not None:
            found[page].append(Heading(bookmark.level + 1, bookmark.get_title()))
    return found


def _recognised(picture: Any) -> tuple[list[Item], Frame]:
    words, across, down, height = ocr.recognise(picture)
    tables, words = ruled_tables(words, across, down, ocr.pieces)
    rows = rows_of(words)
    listed = contents(rows, goes_on=False)
    del rows[listed.start : listed.stop]
    return items_of(rows, tables, lambda _: False), (0, height)


def _strips(picture: Any) -> Iterator[Any]:
    """Shrunk whole, a long screenshot would be illegible. It is cut where it is blankest."""
    import numpy as np

    top, step = 0, max(int(_STRIP * picture.width), ocr.LONG_SIDE)
    while picture.height - top > 1.2 * step:
        band = np.asarray(
            picture.crop((0, top + step - 200, picture.width, top + step)).convert("L")
        )
        cut = top + step - 200 + int(band.std(axis=1).argmin())
        yield picture.crop((0, top, picture.width, cut))
        top = cut
    yield picture.crop((0, top, picture.width, picture.height))


def _report(progress: Progress | None, done: int, total: int) -> None:
    if progress and total:
        progress("OCR", done, total)
