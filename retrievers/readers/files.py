"""A file's bytes to passages, by the file's extension."""

import json
import warnings
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from toolrail.retrievers.decoding import Unreadable, decode
from toolrail.retrievers.index.store import Passage, Progress, storable
from toolrail.retrievers.readers.delimited import csv_sections
from toolrail.retrievers.readers.markup import html_blocks, markdown_blocks
from toolrail.retrievers.readers.office import docx_blocks
from toolrail.retrievers.readers.outline import sections
from toolrail.retrievers.readers.pdf import pdf_sections
from toolrail.retrievers.readers.sheets import xls_sections, xlsx_sections
from toolrail.retrievers.readers.sqlite import sqlite_sections
from toolrail.retrievers.splitting import Section, passages_of
from toolrail.retrievers.tables.store import Stored, prepare
from toolrail.retrievers.tables.table import Table

# Raise this when a file would give other passages than before: every file is then read again.
VERSION = 4
MAX_FILE_BYTES = 50 * 2**20
MAX_PASSAGES = 200_000

# Each takes the content and the file's name without its extension, which heads a table.
_READERS: dict[str, Callable[[bytes, str], Iterable[Section | Table]]] = {
    "md": lambda data, _: sections(markdown_blocks(decode(data))),
    "txt": lambda data, _: [Section(decode(data))],
    "html": lambda data, _: sections(html_blocks(decode(data))),
    "pdf": pdf_sections,
    "docx": lambda data, _: sections(docx_blocks(data)),
    "csv": csv_sections,
    "xlsx": xlsx_sections,
    "xls": xls_sections,
    "sqlite": sqlite_sections,
}
_ALIASES = {"markdown": "md", "text": "txt", "htm": "html", "tsv": "csv", "xlsm": "xlsx"}
_ALIASES |= {"db": "sqlite", "sqlite3": "sqlite", "db3": "sqlite"}

# These tell programmers about the file's styles or markup, which are not read anyway.
warnings.filterwarnings("ignore", module=r"openpyxl\.")
warnings.filterwarnings("ignore", module=r"toolrail\.retrievers\.readers\.markup")


class Content(NamedTuple):
    passages: list[Passage]
    tables: list[Stored]


def version(name: str) -> str:
    """Changes when the same bytes would give other passages."""
    return str(VERSION)


def refusal(name: str, size: int) -> str | None:
    """Why a file is not worth opening, if it is not."""
    if _kind(name) not in _READERS:
        return f"not a supported type; save it as one of {', '.join(_READERS)}"
    if size > MAX_FILE_BYTES:
        return f"too large: over {MAX_FILE_BYTES >> 20} MB; split it"
    return None


def read_file(name: str, data: bytes, progress: Progress | None = None) -> Content:
    """Passages with the ids `name#1`, `name#2` and so on. Raises Unreadable with the reason."""
    if not data:
        raise Unreadable("empty")
    passages: list[Passage] = []
    tables: list[Table] = []
    try:
        for section in _READERS[_kind(name)](data, PurePosixPath(name).stem):
            if isinstance(section, Table):
                tables.append(section)
                continue
            metadata = json.dumps({"source": name, "heading": section.heading, **section.place})
            for text in passages_of(section):
                passages.append(Passage(f"{name}#{len(passages) + 1}", storable(text), metadata))
            if len(passages) > MAX_PASSAGES:
                raise Unreadable(f"too large: over {MAX_PASSAGES:,} passages; split it")
        stored = prepare(name, tables)
    except ImportError:  # a broken installation must not be remembered as a broken file
        raise
    except Exception as error:  # parsers fail in every way on a damaged file
        if isinstance(error, Unreadable):
            raise
        detail = " ".join(str(error).split())[:100] or type(error).__name__
        raise Unreadable(f"damaged, or not a {_kind(name).upper()} file ({detail})") from error
    if not passages:
        raise Unreadable("no text in it")
    return Content(passages, stored)


def _kind(name: str) -> str:
    extension = name.rpartition(".")[2].lower() if "." in name else ""
    return _ALIASES.get(extension, extension)
