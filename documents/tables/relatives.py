"""Doubts about a combined table: a part that it lacks, or one that it has twice."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from math import isclose
from pathlib import PurePosixPath

from toolrail.documents.tables import doubts
from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.combined import Combined, common_stem

_NAMED = 5
_NEIGHBOURS_COMPARED = 200
_SHEETS = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".et", ".numbers"}
_VERSION = re.compile(
    r"(?<![a-z])(?:(?:v|ver|version|rev)[ ._-]?\d+(?:\.\d+)*|copy of|final|draft|copy|old|new|"
    r"latest|revised|updated|backup|bak)(?![a-z])|[(（]\d{1,2}[)）]|"
    r"副本|备份|最终版?|[终初定草]稿|(?:修订|修改|更新)[版稿]?|最?[新旧]版|第.版"
)
_PERIOD = re.compile(
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])|"
    r"[\d一二三四五六七八九十]+(?:月份?|季度|[年日周])|\d+"
)


def left_out(whole: Combined) -> Iterator[Check]:
    """For the tables and files that seem to belong with its parts, but are none of them."""
    kin = _Kin(whole.parts)
    others = [entry for entry in whole.catalog.entries if kin.may_belong(entry)]
    if others:
        yield doubts.OTHER_COLUMNS.check(
            names=doubts.listed([entry.title() for entry in others], _NAMED),
            tables=doubts.listed([entry.name for entry in others], _NAMED),
        )
    unread = [file for file in whole.catalog.files_without_tables() if kin.is_named_alike(file)]
    if unread:
        yield doubts.NOT_READ.check(names=doubts.listed(unread, _NAMED))


def overlaps(table: str, parts: list[CatalogEntry]) -> Iterator[Check]:
    """For a part that is a copy or a version of another, or the sum of the others."""
    by_content: dict[str, CatalogEntry] = {}
    by_name: dict[tuple[str, str, str], CatalogEntry] = {}
    for part in parts:
        same = by_content.setdefault(part.about.digest, part)
        version = by_name.setdefault(_without_version(part), part)
        if same is not part:
            yield doubts.SAME_TABLES.check(table=table, first=same.title(), second=part.title())
        elif version is not part:
            yield doubts.VERSIONS.check(first=version.title(), second=part.title())
    for part in _sums_of_others(parts):
        yield doubts.SUM_OF_OTHERS.check(table=table, part=part.title())
    scales = list({part.about.scale.lower(): None for part in parts if part.about.scale})
    if len(scales) > 1:
        yield doubts.MIXED_SCALES.check(table=table, first=scales[0], second=scales[1])


class _Kin:
    """What the parts of a combined table have in common."""

    def __init__(self, parts: list[CatalogEntry]) -> None:
        self._files = {part.file for part in parts}
        self._places = {(part.file, part.sheet) for part in parts}
        self._folders = {posixpath.dirname(file) for file in self._files}
        self._suffixes = _SHEETS | {PurePosixPath(file).suffix.lower() for file in self._files}
        self._series = {_series(PurePosixPath(file).stem) for file in self._files}
        self._sheet_series = {_series(part.sheet) for part in parts if part.sheet}
        self._stem = common_stem(sorted(self._files)).lower()
        self._columns = _column_names(parts[0])
        self._is_of_sheets = len(self._files) < len(parts)
        self._compared = 0

    def is_named_alike(self, file: str) -> bool:
        """Whether it differs from a part only in a date or number, or starts as they all do."""
        path = PurePosixPath(file)
        if path.suffix.lower() not in self._suffixes:
            return False
        series = _series(path.stem)
        is_beside = posixpath.dirname(file) in self._folders
        if series in self._series:
            return is_beside or (bool(series) and len(self._folders) > 1)
        has_stem = len(self._files) > 1 and len(self._stem.encode()) > 2
        return is_beside and has_stem and path.stem.lower().startswith(self._stem)

    def may_belong(self, entry: CatalogEntry) -> bool:
        """Whether a table is named like the parts and shares columns, or has nearly the same."""
        is_in_a_part = entry.file in self._files
        if is_in_a_part:
            if not self._is_of_sheets or (entry.file, entry.sheet) in self._places:
                return False
            is_named_alike = _series(entry.sheet) in self._sheet_series
        else:
            is_named_alike = self.is_named_alike(entry.file)
        if is_named_alike:
            columns = _column_names(entry)
            has_no_header = "column_1" in columns
            return has_no_header or 2 * len(columns & self._columns) >= len(self._columns)
        is_beside = len(self._files) > 1 and posixpath.dirname(entry.file) in self._folders
        if not (is_in_a_part or is_beside) or self._compared >= _NEIGHBOURS_COMPARED:
            return False
        self._compared += 1
        columns = _column_names(entry)
        return self._columns <= columns and len(columns) <= len(self._columns) + 1


def _column_names(entry: CatalogEntry) -> set[str]:
    """The names of the columns that the file itself has."""
    columns = entry.about.columns
    added = {"section", *(column.odd_in.lower() for column in columns)}
    return {column.name.lower() for column in columns} - added


def _series(name: str) -> str:
    """A name without its dates, numbers and version: "Sales Jan 2025 v2" gives "sales"."""
    return _letters_and_digits(_PERIOD.sub("", _VERSION.sub("", name.lower())))


def _without_version(part: CatalogEntry) -> tuple[str, str, str]:
    """Its folder, file and sheet. Two versions of one table have the same."""
    path = PurePosixPath(part.file)
    folder, stem, sheet = (
        " ".join(re.findall(r"[^\W_]+", _VERSION.sub(" ", name.lower())))
        for name in (str(path.parent), path.stem, part.sheet)
    )
    return folder, stem, sheet


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _sums_of_others(parts: list[CatalogEntry]) -> Iterator[CatalogEntry]:
    """The parts with a column that adds up to half of that column in all the parts."""
    if len(parts) < 3:
        return
    sums: dict[str, float] = defaultdict(float)
    for part in parts:
        for column in part.about.columns:
            sums[column.name] += column.total
    for part in parts:
        for column in part.about.columns:
            if isclose(2 * column.total, sums[column.name]) and not _is_round(column.total):
                yield part
                break


def _is_round(total: float) -> bool:
    """Whether it has so few digits that it may equal another sum by chance."""
    digits = f"{abs(total):.2f}".replace(".", "").strip("0")
    return len(digits) <= 2
