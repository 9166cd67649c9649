"""A file's bytes to sections and tables, by the file's extension."""

import pickle
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from toolrail.documents.decoding import Unreadable, decode
from toolrail.documents.folding import ordinary
from toolrail.documents.progress import Progress
from toolrail.documents.readers.converted import converted_blocks
from toolrail.documents.readers.delimited import csv_sections
from toolrail.documents.readers.mail import mail_sections
from toolrail.documents.readers.markdown import markdown_blocks
from toolrail.documents.readers.office import OLE_MARK
from toolrail.documents.readers.outline import Part, sections
from toolrail.documents.readers.pdf import ocr
from toolrail.documents.readers.records import json_sections
from toolrail.documents.readers.sheets import xls_sections, xlsx_sections
from toolrail.documents.readers.slides import pptx_blocks
from toolrail.documents.readers.sqlite import sqlite_sections
from toolrail.documents.readers.webpage import html_blocks
from toolrail.documents.readers.word.document import docx_blocks
from toolrail.documents.readers.xml_sheets import excel_xml_sections, ods_sections
from toolrail.documents.splitting import CutSection, Section, cut
from toolrail.documents.tables.store import Stored, prepare
from toolrail.documents.tables.table import Table
from toolrail.text import whole_characters

# Raise this when a file would give other passages than before: every file is then read again.
VERSION = 13
MAX_FILE_BYTES = 50 * 2**20
MAX_PASSAGES = 200_000


def _converted(data: bytes, title: str) -> Iterator[Part]:
    return sections(converted_blocks(data, title))


# Each takes the content and the file's name without its extension, which heads a table.
_READERS: dict[str, Callable[[bytes, str], Iterable[Part]]] = {
    "md": lambda data, title: sections(markdown_blocks(decode(data), title)),
    "txt": lambda data, _: [Section(decode(data))],
    "html": lambda data, title: sections(html_blocks(decode(data), title)),
    "docx": lambda data, title: sections(docx_blocks(data, title)),
    "pptx": lambda data, _: sections(pptx_blocks(data)),
    "doc": _converted,
    "ppt": _converted,
    "rtf": _converted,
    "odt": _converted,
    "odp": _converted,
    "csv": csv_sections,
    "xlsx": xlsx_sections,
    "xls": xls_sections,
    "ods": ods_sections,
    "xml": excel_xml_sections,
    "json": json_sections,
    "sqlite": sqlite_sections,
}
_PICTURES = ["png", "jpg", "tiff", "bmp", "webp"]
_KINDS = ["pdf", *_READERS, "eml", *_PICTURES]
_ALIASES = {
    "markdown": "md",
    "text": "txt",
    "htm": "html",
    "tsv": "csv",
    "xlsm": "xlsx",
    "jsonl": "json",
    "ndjson": "json",
    "db": "sqlite",
    "db3": "sqlite",
    "sqlite3": "sqlite",
    "jpeg": "jpg",
    "tif": "tiff",
}
_CONVERTIBLE = {"wps": "docx", "dps": "pptx", "et": "xlsx"}
_OBJECT = re.compile(r"<[^<>]* at 0x[0-9a-fA-F]+>")  # as Python writes a stream that has no name

# These tell programmers about the file's styles or markup, which are not read anyway.
warnings.filterwarnings("ignore", module=r"openpyxl\.|soupsieve")
warnings.filterwarnings("ignore", module=r"toolrail\.documents\.readers\.(webpage|visibility)")


class Content(NamedTuple):
    sections: list[CutSection]
    tables: list[Stored]


def version(name: str) -> str:
    """Changes when the same bytes would give other passages, as once OCR is installed."""
    may_have_scans = _kind(name) in ("pdf", "eml")
    return f"{VERSION}+ocr" if may_have_scans and ocr.is_installed() else str(VERSION)


def refusal(name: str, size: int) -> str | None:
    """Why a file is not worth opening, if it is not."""
    kind = _kind(name)
    if kind in _CONVERTIBLE:
        modern = _CONVERTIBLE[kind]
        return (
            f"not a supported type; save it as {modern.upper()} in Office or WPS,"
            f" or convert it with `soffice --headless --convert-to {modern} FILE`"
        )
    if kind not in _KINDS:
        return f"not a supported type; save it as one of {', '.join(_KINDS)}"
    if kind in _PICTURES and not ocr.is_installed():
        return f"a picture; to read its text, {ocr.INSTALL}"
    if size > MAX_FILE_BYTES:
        return f"too large: over {MAX_FILE_BYTES >> 20} MB; split it"
    return None


def read_file(name: str, data: bytes, progress: Progress | None = None) -> Content:
    """All that a file holds. Raises Unreadable with the reason, if it holds nothing of use."""
    parts = list(read_parts(name, data, progress))
    tables = [part for part in parts if isinstance(part, Table)]
    found = [part for part in parts if not isinstance(part, Table)]
    return Content(found, stored_tables(name, tables))


def read_parts(
    name: str, data: bytes, progress: Progress | None, layers: list[bytes] | None = None
) -> Iterator[CutSection | Table]:
    """A file's sections and tables as they are read. `layers` are from `read_pages`."""
    passages = 0
    with _as_unreadable(name):
        for part in _parts(name, data, progress, layers):
            if isinstance(part, Table):
                yield part
                continue
            for section in cut(_cleaned(part)):
                yield section
                passages += len(section.spans)
            if passages > MAX_PASSAGES:
                raise Unreadable(f"too large: over {MAX_PASSAGES:,} passages; split it")
    if not passages:
        raise Unreadable("no text in it")


def stored_tables(name: str, tables: list[Table]) -> list[Stored]:
    with _as_unreadable(name):
        return prepare(name, tables)


def may_need_ocr(name: str) -> bool:
    return _kind(name) in ("pdf", "eml", *_PICTURES)


def is_pdf(name: str) -> bool:
    return _kind(name) == "pdf"


def count_pages(name: str, data: bytes) -> int:
    from toolrail.documents.readers.pdf import document

    with _as_unreadable(name):
        return document.count_pages(data) if data else 0


def read_pages(name: str, data: bytes, pages: range) -> bytes:
    """Some of a PDF's pages, packed, since they only pass through the process that asks."""
    from toolrail.documents.readers.pdf import document

    with _as_unreadable(name):
        return pickle.dumps(document.read_layers(data, pages))


def _cleaned(section: Section) -> Section:
    def clean(text: str) -> str:  # SQLite's text functions stop at a NUL
        return whole_characters(ordinary(text)).replace("\0", "")

    return Section(clean(section.text), clean(section.heading), section.place, section.grid)


def _parts(
    name: str, data: bytes, progress: Progress | None, layers: list[bytes] | None = None
) -> Iterator[Part]:
    problem = refusal(name, len(data))
    if problem or not data:
        raise Unreadable(problem or "empty")
    kind, title = _kind(name), PurePosixPath(name).stem
    if kind == "xls":
        kind = _named_xls(data)
    elif kind == "doc":
        kind = _named_doc(data)
    with _as_unreadable(name):
        if kind == "pdf":
            from toolrail.documents.readers.pdf.document import pdf_blocks  # loads PDFium

            read = [pickle.loads(packed) for packed in layers or []]
            yield from sections(pdf_blocks(data, title, progress, read))
        elif kind in _PICTURES:
            from toolrail.documents.readers.pdf.document import picture_blocks

            yield from sections(picture_blocks(data, progress))
        elif kind == "eml":
            yield from mail_sections(data, title, partial(_parts, progress=progress))
        else:
            yield from _READERS[kind](data, title)


def _named_xls(data: bytes) -> str:
    """What a .xls really is. Banks and ERP systems call so whatever Excel will open."""
    start = _start_of(data)
    if data.startswith(b"PK"):
        return "xlsx"
    if data.startswith((OLE_MARK, b"\x09")) or b"mime-version" in start:
        return "xls"
    if re.search(rb"<(\w+:)?workbook[\s>]", start):
        return "xml"
    if b"<table" in start:
        return "html"
    has_separators = re.search(b"[\t,;].*[\r\n]", start)
    return "csv" if has_separators else "xls"


def _named_doc(data: bytes) -> str:
    """What a .doc really is. Websites call so whatever Word will open."""
    if data.startswith(b"PK"):
        return "docx"
    start = _start_of(data)
    is_other = data.startswith((OLE_MARK, b"{\\rtf")) or b"mime-version" in start
    return "html" if b"<html" in start and not is_other else "doc"


def _start_of(data: bytes) -> bytes:
    """In lower case, and without the zeros of UTF-16."""
    return data[: 2**16].replace(b"\0", b"").lower()


@contextmanager
def _as_unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except (Unreadable, ImportError):  # a broken installation is not a broken file
        raise
    except Exception as error:  # parsers fail in every way on a damaged file
        detail = (
            " ".join(_OBJECT.sub("", str(error)).replace("''", "").split())[:100]
            or type(error).__name__
        )
        raise Unreadable(f"damaged, or not a {_kind(name).upper()} file ({detail})") from error


def _kind(name: str) -> str:
    extension = name.rpartition(".")[2].lower() if "." in name else ""
    return _ALIASES.get(extension, extension)
