"""A file's bytes to the values that the index stores. Workers run this, so it imports little."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from toolrail.documents.logged import collecting_warnings
from toolrail.documents.progress import Progress
from toolrail.documents.readers import files as readers
from toolrail.documents.splitting import CutSection, Section
from toolrail.documents.tables.store import Stored
from toolrail.documents.tables.table import Table
from toolrail.documents.workers import Tell
from toolrail.retrievers import tokenizer

_PASSAGES_PER_RUN = 1000


class StoredSection(NamedTuple):
    lead: str
    metadata: str  # JSON
    text: str
    grid: str | None  # JSON
    spans: list[tuple[int, int]]

    def passages(self) -> list[str]:
        return [self.lead + self.text[start:stop] for start, stop in self.spans]


class Terms(NamedTuple):
    """The search terms of some passages, as numbers, which pass quickly between processes."""

    words: list[str]  # each once
    numbers: "array[int]"  # every term of every passage in turn, by its place in `words`
    lengths: list[int]  # how many terms each passage has


class Run(NamedTuple):
    """Sections that follow one another in a file, with their passages' terms."""

    sections: list[StoredSection]
    terms: Terms


class Prepared(NamedTuple):
    runs: list[Run]
    tables: list[Stored]
    warnings: list[str]


class Step(NamedTuple):
    """How far a reader has come."""

    stage: str
    done: int
    total: int


def prepare_file(name: str, data: bytes, layers: list[bytes] | None, tell: Tell) -> Prepared:
    """Read a file. Raises Unreadable with the reason, if it holds nothing of use.

    A long file's sections are not returned. They go to `tell` as they are read, a list at a time,
    so that another worker can find their terms meanwhile. So does each `Step`.
    """
    sections: list[StoredSection] = []
    tables = []
    passages, is_long = 0, False
    with collecting_warnings() as warnings:
        for part in readers.read_parts(name, data, lambda *step: tell(Step(*step)), layers):
            if isinstance(part, Table):
                tables.append(part)
                continue
            if passages >= _PASSAGES_PER_RUN:
                tell(sections)
                sections, passages, is_long = [], 0, True
            sections.append(stored_section(name, part))
            passages += len(part.spans)
        if is_long:
            tell(sections)
        runs = [] if is_long else [Run(sections, terms_in(name, sections))]
        return Prepared(runs, readers.stored_tables(name, tables), warnings)


def prepare_small_files(files: list[tuple[str, bytes]]) -> list[Prepared | ValueError]:
    """For each name and content, what it holds or why it is of no use."""
    return [prepare_whole(name, data, None) for name, data in files]


def prepare_whole(name: str, data: bytes, progress: Progress | None) -> Prepared | ValueError:
    """All that a file holds, with no help from another process, or why it is of no use."""
    runs = []

    def listen(told: Step | list[StoredSection]) -> None:
        if not isinstance(told, Step):
            runs.append(Run(told, terms_in(name, told)))
        elif progress:
            progress(*told)

    try:
        prepared = prepare_file(name, data, None, listen)
    except ValueError as error:
        return error
    return prepared._replace(runs=runs + prepared.runs)


def stored_section(file: str, cut: CutSection) -> StoredSection:
    section = cut.section
    grid = section.grid.to_json() if section.grid else None
    metadata = json.dumps(metadata_of(file, section))
    return StoredSection(cut.lead, metadata, section.text, grid, cut.spans)


def metadata_of(file: str, section: Section) -> dict[str, str | int]:
    """What each passage of a section has as its metadata."""
    return {"source": file, "heading": section.heading, **section.place}


def terms_in(file: str, sections: Iterable[StoredSection]) -> Terms:
    passages = []
    for section in sections:
        passages += [(text, file) for text in section.passages()]
    return terms_of(passages)


def terms_of(passages: Iterable[tuple[str, str | None]]) -> Terms:
    """Each text's terms, and those of its file's path: often only that says whose lease it is."""
    places: defaultdict[str, int] = defaultdict(count().__next__)
    numbers, lengths = array("i"), []
    for text, file in passages:
        terms = tokenizer.tokenize(text)
        terms += [term for term in _path_terms(file or "") if term not in terms]
        numbers.fromlist(list(map(places.__getitem__, terms)))
        lengths.append(len(terms))
    return Terms(list(places), numbers, lengths)


@lru_cache(maxsize=1)
def _path_terms(file: str) -> list[str]:
    path = file.rpartition(".")[0]
    if not any(map(str.isalpha, path)):  # 17.md names nothing
        return []
    # Words only: a single character would tie every passage of the file to too many queries.
    return [term for term in tokenizer.tokenize(path) if len(term) > 1]
