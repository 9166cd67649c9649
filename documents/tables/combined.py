"""Tables that have the same columns, as one: a sheet for each month, or a file for each shop."""

import os
import posixpath
import sqlite3
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from toolrail.documents.tables import store
from toolrail.documents.tables.about import About
from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.columns import Column, typical
from toolrail.documents.tables.functions import CLOCK
from toolrail.documents.tables.names import distinct, identifier

_PART = 2**32  # a rowid is the part's position times this, plus the row's number in its file
_FILES_CITED = 3


class Combined(CatalogEntry):
    """Its parts' rows, with two more columns that name each row's file and sheet."""

    def __init__(self, parts: list[CatalogEntry], name: str) -> None:
        self.parts = parts
        super().__init__(parts[0].catalog, 0, _pattern([part.file for part in parts]), name)

    @cached_property
    def about(self) -> About:
        abouts = [part.about for part in self.parts]
        alike = defaultdict(list)
        for part in self.parts:
            for column in part.about.columns:
                alike[column.name.lower()].append((part, column))
        columns = [_merged(found) for found in alike.values()]
        file, sheet = distinct([*(column.name for column in columns), "file", "sheet"])[-2:]
        columns.append(_origin_column(file, [part.file for part in self.parts]))
        columns.append(_origin_column(sheet, [part.sheet for part in self.parts]))
        totals, doubtful_rows = [], []
        for at, about in enumerate(abouts):
            totals += about.totals
            for odd in about.doubtful_rows:
                doubtful_rows.append(odd._replace(rows=[at * _PART + row for row in odd.rows]))
        scales = {about.scale for about in abouts}
        return About(
            {},
            sum(about.rows for about in abouts),
            columns,
            totals[:50],
            "",
            left_out=self._listed([about.left_out for about in abouts]),
            set_aside=self._listed([about.set_aside for about in abouts]),
            doubtful_rows=doubtful_rows,
            scale='" or "'.join(sorted(scales - {""})[:3]),
        )

    def origin_columns(self) -> list[str]:
        """The names of the two columns that give a row's file and sheet."""
        return [column.name for column in self.about.columns[-2:]]

    def copy_to(self, target: sqlite3.Connection, name: str, source: str = "records") -> None:
        store.create(target, name, self.about.columns, CLOCK)
        file, sheet = self.origin_columns()
        for at, part in enumerate(self.parts):
            origin = {file: part.file, sheet: part.sheet}
            if source == "records" or part.about.left_out:
                part.insert_into(target, name, source, at * _PART, **origin)

    def places(self) -> list[dict[str, Any]]:
        files = list(dict.fromkeys(part.file for part in self.parts))
        sources = files if len(files) <= _FILES_CITED else [self.file]
        return [{"source": source, "table": self.name} for source in sources]

    def locate(self, rowid: int) -> tuple[CatalogEntry, int]:
        return self.parts[rowid // _PART], rowid % _PART

    def parts_with(self, rowids: set[int] | None) -> list[CatalogEntry]:
        if rowids is None:
            return self.parts
        return [self.parts[at] for at in sorted({rowid // _PART for rowid in rowids})]

    def signature(self) -> str:
        return f"{super().signature()}, which is {len(self.parts)} of these tables as one"

    def offer(self) -> str:
        """What stands beside one of its parts."""
        file, sheet = self.origin_columns()
        return (
            f"This is one of {len(self.parts)} tables with these columns. The table {self.name}"
            f" has all their {self.about.rows} rows, and the columns {file} and {sheet}."
        )

    def _listed(self, texts: list[str]) -> str:
        """One text of each part as one line, with the names of the first parts."""
        own = []
        for part, text in zip(self.parts, texts, strict=True):
            if text:
                own.append(f"{text} of {part.name}")
        if len(own) > 3:
            own[3:] = [f"and such rows of {len(own) - 3} more tables"]
        return "; ".join(own)


def combined(entries: list[CatalogEntry]) -> list[Combined]:
    """One table for each set of like tables among these.

    It looks at no others, so nothing of a hidden folder shows, not even in a name.
    """
    shapes = store.shapes(entries[0].db) if len(entries) > 1 else {}
    groups = defaultdict(list)
    for entry in entries:
        if shapes.get(entry.id):
            groups[shapes[entry.id]].append(entry)
    found = [parts for parts in map(_apart, groups.values()) if len(parts) > 1]
    names = distinct([*(entry.name for entry in entries), *map(_name, found)])[len(entries) :]
    return [Combined(parts, name) for parts, name in zip(found, names, strict=True)]


def common_stem(files: list[str]) -> str:
    """What the names of these files start with, without the start of a date or a number."""
    stems = [PurePosixPath(file).stem for file in files]
    stem = os.path.commonprefix(stems)  # noqa: RUF071
    if len(set(stems)) > 1:
        return stem.rstrip("0123456789-_ .年")
    return stem


def _apart(group: list[CatalogEntry]) -> list[CatalogEntry]:
    """The tables that are the only one of the group on their sheet, or in their report.

    Like tables that stand together are mostly two views of the same figures.
    """
    files = Counter(entry.file for entry in group)
    places = [(entry.file, entry.sheet if files[entry.file] > 1 else "") for entry in group]
    counts = Counter(places)
    return [entry for entry, place in zip(group, places, strict=True) if counts[place] == 1]


def _name(parts: list[CatalogEntry]) -> str:
    """A name after what their files' names start with, or else after their folder."""
    files = [part.file for part in parts]
    stem = common_stem(files)
    if len(stem.encode()) <= 2:
        stem = PurePosixPath(_pattern(files)).parent.name or "files"
    return identifier(f"all {stem}", "t")


def _pattern(files: list[str]) -> str:
    """As in sales/*.csv."""
    if len(set(files)) == 1:
        return files[0]
    folder = posixpath.commonpath(files)
    suffixes = {PurePosixPath(file).suffix for file in files}
    return str(PurePosixPath(folder, f"*{suffixes.pop() if len(suffixes) == 1 else ''}"))


def _origin_column(name: str, values: list[str]) -> Column:
    # Twice, since `typical` lists all the values only where they repeat, as they do in the rows.
    return Column(name, "text", "", typical("text", values * 2), "")


def _merged(found: list[tuple[CatalogEntry, Column]]) -> Column:
    """One column for the like-named columns of several parts."""
    found = [(part, column) for part, column in found if column.typical != "empty"] or found
    first_part, first = found[0]
    columns = [column for _, column in found]
    merged = first._replace(
        sum_doubt=next((column.sum_doubt for column in columns if column.sum_doubt), ""),
        note=max(column.note for column in columns),
        odd_in=max(column.odd_in for column in columns),
        unit_in=max(column.unit_in for column in columns),
        unit=max(column.unit for column in columns),
    )
    merged = _with_first_doubt(merged, found)
    other_kinds = [part for part, column in found if column.kind != first.kind]
    if other_kinds:
        one, other = first_part.name, other_kinds[0].name
        return merged._replace(
            kind="text",
            doubt=merged.doubt or f"{one} and {other} have different kinds of values in it",
            doubt_in_chinese=merged.doubt_in_chinese or f"{one} 和 {other} 中的值类型不同",
        )
    for part, column in found:
        if column.scale != first.scale or column.unit not in ("", merged.unit):
            units = f"{column.unit or 'no unit'} in {part.name}"
            merged = merged._replace(
                doubt=f"its tables differ in their units, with {units}",
                doubt_in_chinese=f"各表单位不同，{part.name} 中是 {column.unit or '无单位'}",
                unit="",
            )
            break
    return merged._replace(typical=_typical_of_all(columns))


def _with_first_doubt(merged: Column, found: list[tuple[CatalogEntry, Column]]) -> Column:
    """The column with the doubt of one part. One about odd cells comes last, as they are listed."""
    doubted = [(part, column) for part, column in found if column.doubt]
    if not doubted:
        return merged
    part, column = min(doubted, key=lambda pair: not pair[1].doubt_in_chinese)
    in_chinese = f"在 {part.name} 中，{column.doubt_in_chinese}" if column.doubt_in_chinese else ""
    return merged._replace(doubt=f"in {part.name}, {column.doubt}", doubt_in_chinese=in_chinese)


def _typical_of_all(columns: list[Column]) -> str:
    """The range of columns of one kind, or the commonest values of the first."""
    first = columns[0]
    if first.kind in ("number", "date"):
        ends = []
        for column in columns:
            ends += column.typical.split(" to ")
        ends.sort(key=float if first.kind == "number" else str)
        return f"{ends[0]} to {ends[-1]}"
    if all(column.typical == first.typical for column in columns):
        return first.typical
    return first.typical.removesuffix(", …") + ", …"
