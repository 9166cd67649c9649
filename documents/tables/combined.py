"""Tables that have the same columns, as one: a sheet for each month, or a file for each shop."""

import os
import posixpath
import sqlite3
from collections import Counter, defaultdict
from functools import cached_property
from math import isclose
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
        super().__init__(parts[0].db, 0, _pattern([part.file for part in parts]), name)

    @cached_property
    def about(self) -> About:
        abouts = [part.about for part in self.parts]
        alike = defaultdict(list)
        for part in self.parts:
            for column in part.about.columns:
                alike[column.name.lower()].append((part, column))
        columns = [_merged(found) for found in alike.values()]
        names = distinct([*(column.name for column in columns), "file", "sheet"])[-2:]
        for name, values in zip(names, zip(*map(_origin, self.parts), strict=True), strict=True):
            columns.append(Column(name, "text", "", typical("text", values * 2), ""))
        doubts = [
            f"takes in {part.name}, which {doubt}"
            for part in self.parts
            for doubt in part.about.doubts
        ]
        return About(
            {},
            sum(about.rows for about in abouts),
            columns,
            [row for about in abouts for row in about.totals][:50],
            "",
            left_out=self._listed([about.left_out for about in abouts]),
            set_aside=self._listed([about.set_aside for about in abouts]),
            doubts=doubts,
            doubtful_rows=[
                rows._replace(rows=[at * _PART + row for row in rows.rows])
                for at, about in enumerate(abouts)
                for rows in about.doubtful_rows
            ],
        )

    def copy_to(self, target: sqlite3.Connection, name: str, source: str = "records") -> None:
        store.create(target, name, self.about.columns, CLOCK)
        added = [column.name for column in self.about.columns[-2:]]
        for at, part in enumerate(self.parts):
            origin = dict(zip(added, _origin(part), strict=True))
            if source == "records" or part.about.left_out:
                part.insert_into(target, name, source, at * _PART, **origin)

    def places(self) -> list[dict[str, Any]]:
        files = list(dict.fromkeys(part.file for part in self.parts))
        sources = files if len(files) <= _FILES_CITED else [self.file]
        return [{"source": source, "table": self.name} for source in sources]

    def row_name(self, rowid: int) -> str:
        return f"row {rowid % _PART} of {self.parts[rowid // _PART].name}"

    def signature(self) -> str:
        return f"{super().signature()}, which is {len(self.parts)} of these tables as one"

    def offer(self) -> str:
        """What stands beside one of its parts."""
        file, sheet = (column.name for column in self.about.columns[-2:])
        return (
            f"This is one of {len(self.parts)} tables with these columns. The table {self.name}"
            f" has all their {self.about.rows} rows, and the columns {file} and {sheet}."
        )

    def overlaps(self, rowids: set[int] | None) -> list[str]:
        """Among the parts that these rows are in: a copy of another, or the sum of the others."""
        positions = range(len(self.parts)) if rowids is None else {row // _PART for row in rowids}
        parts = [self.parts[at] for at in sorted(positions)]
        first: dict[str, CatalogEntry] = {}
        doubts = [
            f"takes in both {first[part.about.digest].name} and {part.name}, which are the same"
            for part in parts
            if first.setdefault(part.about.digest, part) is not part
        ]
        sums: dict[str, float] = defaultdict(float)
        for column in (column for part in parts for column in part.about.columns):
            sums[column.name] += column.total
        for part in parts if len(parts) > 2 else ():
            own = [column for column in part.about.columns if column.total]
            halves = [c.total for c in own if isclose(2 * c.total, sums[c.name])]
            # Small round sums are equal by chance.
            if any(len(f"{abs(total):.2f}".replace(".", "").strip("0")) > 2 for total in halves):
                doubts.append(f"takes in {part.name}, which may be the sum of the others")
        return doubts

    def _listed(self, texts: list[str]) -> str:
        own = [f"{t} of {part.name}" for part, t in zip(self.parts, texts, strict=True) if t]
        return "; ".join(own[:3]) + f"; and such rows of {len(own) - 3} more tables" * (
            len(own) > 3
        )


def combined(entries: list[CatalogEntry]) -> list[Combined]:
    """Only of these entries, so nothing of another folder shows, not even in a name."""
    shapes = store.shapes(entries[0].db) if len(entries) > 1 else {}
    groups = defaultdict(list)
    for entry in entries:
        if shape := shapes.get(entry.id):
            groups[shape].append(entry)
    found = [parts for group in groups.values() if len(parts := _apart(group)) > 1]
    names = distinct([*(entry.name for entry in entries), *map(_name, found)])[len(entries) :]
    return [Combined(parts, name) for parts, name in zip(found, names, strict=True)]


def _apart(group: list[CatalogEntry]) -> list[CatalogEntry]:
    """Like tables on one sheet or in one report are mostly two views of the same figures."""
    files = Counter(entry.file for entry in group)
    places = [(e.file, e.about.place.get("sheet") if files[e.file] > 1 else None) for e in group]
    counts = Counter(places)
    return [entry for entry, place in zip(group, places, strict=True) if counts[place] == 1]


def _name(parts: list[CatalogEntry]) -> str:
    """After what their files' names start with, or else their folder."""
    paths = [PurePosixPath(part.file) for part in parts]
    stem = os.path.commonprefix([path.stem for path in paths])  # noqa: RUF071
    if any(path.stem != stem for path in paths):
        stem = stem.rstrip("0123456789-_ .年")
    folder = PurePosixPath(_pattern([part.file for part in parts])).parent.name
    return identifier(f"all {stem if len(stem.encode()) > 2 else folder or 'files'}", "t")


def _pattern(files: list[str]) -> str:
    """As in sales/*.csv."""
    if len(set(files)) == 1:
        return files[0]
    folder = posixpath.commonpath(files)
    suffixes = {PurePosixPath(file).suffix for file in files}
    return str(PurePosixPath(folder, f"*{suffixes.pop() if len(suffixes) == 1 else ''}"))


def _origin(part: CatalogEntry) -> tuple[str, str]:
    return part.file, str(part.about.place.get("sheet", ""))


def _merged(found: list[tuple[CatalogEntry, Column]]) -> Column:
    found = [pair for pair in found if pair[1].typical != "empty"] or found
    (part, first), columns = found[0], [column for _, column in found]
    merged = first._replace(
        doubt=next((f"in {p.name}, {c.doubt}" for p, c in found if c.doubt), ""),
        sum_doubt=next((f"in {p.name}, {c.sum_doubt}" for p, c in found if c.sum_doubt), ""),
        note=max(column.note for column in columns),
        odd_in=max(column.odd_in for column in columns),
        unit_in=max(column.unit_in for column in columns),
        unit=max(column.unit for column in columns),
    )
    if other := next((p for p, column in found if column.kind != first.kind), None):
        doubt = merged.doubt or f"{part.name} and {other.name} have different kinds of values in it"
        return merged._replace(kind="text", doubt=doubt)
    for p, column in found:
        if column.scale != first.scale or column.unit not in ("", merged.unit):
            units = f"{column.unit or 'no unit'} in {p.name}"
            merged = merged._replace(
                doubt=f"its tables differ in their units, with {units}", unit=""
            )
            break
    if first.kind in ("number", "date"):
        ends = [end for column in columns for end in column.typical.split(" to ")]
        ends.sort(key=float if first.kind == "number" else str)
        return merged._replace(typical=f"{ends[0]} to {ends[-1]}")
    is_same = all(column.typical == first.typical for column in columns)
    return (
        merged._replace(typical=first.typical.removesuffix(", …") + ", …")
        if not is_same
        else merged
    )
