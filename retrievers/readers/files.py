"""A file's bytes to passages, by the file's extension."""

import json
import warnings
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from toolrail.retrievers.decoding import Unreadable, decode
from toolrail.retrievers.index.store import Passage, Progress, storable
from toolrail.retrievers.readers.markup import html_blocks, markdown_blocks
from toolrail.retrievers.readers.office import docx_blocks, xlsx_sections
from toolrail.retrievers.readers.outline import sections
from toolrail.retrievers.readers.pdf import pdf_sections
from toolrail.retrievers.readers.tables import csv_rows, sheet_sections
from toolrail.retrievers.splitting import Section, passages_of

# Raise this when a file would give other passages than before: every file is then read again.
VERSION = 3
MAX_FILE_BYTES = 50 * 2**20
MAX_PASSAGES = 200_000

# Each takes the content and the file's name without its extension, which heads a table.
_READERS: dict[str, Callable[[bytes, str], Iterable[Section]]] = {
    "md": lambda data, _: sections(markdown_blocks(decode(data))),
    "txt": lambda data, _: [Section(decode(data))],
    "html": lambda data, _: sections(html_blocks(decode(data))),
    "pdf": pdf_sections,
    "docx": lambda data, _: sections(docx_blocks(data)),
    "csv": lambda data, title: sheet_sections(csv_rows(decode(data)), title),
    "xlsx": xlsx_sections,
}
_ALIASES = {"markdown": "md", "text": "txt", "htm": "html", "tsv": "csv", "xlsm": "xlsx"}

# These tell programmers about the file's styles or markup, which are not read anyway.
warnings.filterwarnings("ignore", module=r"openpyxl\.")
warnings.filterwarnings("ignore", module=r"toolrail\.retrievers\.readers\.markup")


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


def read_passages(name: str, data: bytes, progress: Progress | None = None) -> list[Passage]:
    """Passages with the ids `name#1`, `name#2` and so on. Raises Unreadable with the reason."""
    if not data:
        raise Unreadable("empty")
    passages: list[Passage] = []
    try:
        for section in _READERS[_kind(name)](data, PurePosixPath(name).stem):
            metadata = json.dumps({"source": name, "heading": section.heading, **section.place})
            for text in passages_of(section):
                passages.append(Passage(f"{name}#{len(passages) + 1}", storable(text), metadata))
            if len(passages) > MAX_PASSAGES:
                raise Unreadable(f"too large: over {MAX_PASSAGES:,} passages; split it")
    except ImportError:  # a broken installation must not be remembered as a broken file
        raise
    except Exception as error:  # parsers fail in every way on a damaged file
        if isinstance(error, Unreadable):
            raise
        detail = " ".join(str(error).split())[:100] or type(error).__name__
        raise Unreadable(f"damaged, or not a {_kind(name).upper()} file ({detail})") from error
    if not passages:
        raise Unreadable("no text in it")
    return passages


def _kind(name: str) -> str:
    extension = name.rpartition(".")[2].lower() if "." in name else ""
    return _ALIASES.get(extension, extension)
