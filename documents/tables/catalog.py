"""The tables that may be seen just now, by the names that SQL knows them by."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from toolrail.documents.tables import store
from toolrail.documents.tables.about import About
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.columns import Column
from toolrail.documents.tables.functions import CLOCK
from toolrail.documents.tables.names import distinct, identifier, is_spelling
from toolrail.documents.tables.store import quoted

TOTALS = "_totals"
_COLUMNS_DESCRIBED = 30  # the others are only named
_WHOLE_VALUE = re.compile(r"'[^'…]+'(?!')")


class Catalog:
    """What one reader may see of the index. It is good for as long as its transaction."""

    def __init__(self, db: sqlite3.Connection, is_visible: Callable[[str], bool]) -> None:
        self.db, self._is_visible = db, is_visible
        self.entries: list[CatalogEntry] = []

    def files_without_tables(self) -> list[str]:
        """The files in which no table was found, and those that could not be read at all."""
        query = "SELECT name FROM files WHERE name NOT IN (SELECT file FROM tables) ORDER BY name"
        return [name for (name,) in self.db.execute(query) if self._is_visible(name)]


class CatalogEntry:
    """One table."""

    def __init__(self, catalog: Catalog, id_: int, file: str, name: str) -> None:
        self.catalog, self.db = catalog, catalog.db
        self.id, self.file, self.name = id_, file, name

    @property
    def sheet(self) -> str:
        return str(self.about.place.get("sheet", ""))

    @cached_property
    def about(self) -> About:
        return store.about(self.db, self.id)

    def copy_to(self, target: sqlite3.Connection, name: str, source: str = "records") -> None:
        """Each row's rowid is its number in the file."""
        store.create(target, name, self.about.columns, CLOCK)
        self.insert_into(target, name, source)

    def insert_into(
        self, target: sqlite3.Connection, name: str, source: str, first: int = 0, **constants: str
    ) -> None:
        """Copies "records" or "totals". `first` is added to the rowids."""
        own = [quoted(column.name) for column in self.about.columns]
        names = ", ".join(["_rowid_", *own, *map(quoted, constants)])
        values = ", ".join([f"_rowid_ + {first}", *own, *"?" * len(constants)])
        with store.attached(self.db, self.id, target):
            insert = (
                f"INSERT INTO main.{quoted(name)} ({names}) SELECT {values} FROM stored.{source}"
            )
            target.execute(insert, list(constants.values()))

    def places(self) -> list[dict[str, Any]]:
        """What a result from it cites."""
        return [{"source": self.file, "table": self.name, **self.about.place}]

    def title(self) -> str:
        """Its file and sheet, which is how a person knows it."""
        return f"{self.file} ({self.sheet})" if self.sheet else self.file

    def locate(self, rowid: int) -> tuple["CatalogEntry", int]:
        """The table of a file that a row is from, and the row's number in that file."""
        return self, rowid

    def parts_with(self, rowids: set[int] | None) -> list["CatalogEntry"]:
        """The tables of files that these rows are from. None stands for every row."""
        return [self]

    def placed(self, check: Check, **facts: str) -> Check:
        """A doubt about this table, with the facts that say where to look."""
        place = self.about.place
        if "rows" in place:
            start = f"row {check.facts.get('row', 1)}"
            start = f"{self.sheet}, {start}" if self.sheet else start
        elif "page" in place:
            start = f"page {place['page']}"
        else:
            start = str(place.get("heading", "")).rpartition(" > ")[2]
        where = {"table": self.name, "file": self.file, "start": start, "reader": "read_document"}
        return Check(check.kind, {**check.facts, **where, **facts})

    def scale_line(self) -> str:
        """What its caption says of the scale and currency, or nothing."""
        return f'The caption of {self.name} says "{self.about.scale}".' if self.about.scale else ""

    def holds(self, passage: Mapping[str, Any]) -> bool:
        """Whether the passage with this metadata lies where the table does."""
        place = self.about.place
        if "rows" in place:
            first, last = map(int, str(place["rows"]).split("-"))
            if not first <= int(str(passage.get("rows", 0)).partition("-")[0]) <= last:
                return False
        if "page" in place:
            pages = range(int(place["page"]), int(place.get("last_page", place["page"])) + 1)
            if passage.get("page") not in pages:
                return False
        return all(passage.get(key) == place[key] for key in ("sheet", "heading") if key in place)

    def signature(self) -> str:
        """As in costs(Item, Cost), with any scale after it."""
        names = [column.name for column in self.about.columns]
        if len(names) > _COLUMNS_DESCRIBED:
            names[_COLUMNS_DESCRIBED:] = ["…"]
        scale = f' ("{self.about.scale}")' if self.about.scale else ""
        return f"{self.name}({', '.join(names)}){scale}"

    def description(self) -> str:
        """Its name and size, and each column with its typical values."""
        columns = self.about.columns
        lines = [f"Table {self.name} has {self.about.rows} rows. Columns:"]
        lines += [f"- {_described(column)}" for column in columns[:_COLUMNS_DESCRIBED]]
        others = columns[_COLUMNS_DESCRIBED:]
        if others:
            lines.append(f"- also {', '.join(column.name for column in others[:200])}")
        if self.about.scale:
            lines.append(self.scale_line())
        return "\n".join([*lines, self.sample()])

    def sample(self) -> str:
        """A query over it. A small model copies the names and the quotes from that."""
        columns = self.about.columns[:_COLUMNS_DESCRIBED]
        amounts = [c.name for c in columns if c.kind == "number" and c.unit != "%"]
        figure = f"SUM({amounts[-1]})" if amounts else "COUNT(*)"
        query = f"Sample query: SELECT {figure} FROM {self.name}"
        texts = [column for column in columns if column.kind == "text"]
        texts.sort(key=lambda column: column.typical.endswith("…"))  # few values first
        for column in texts:
            value = _WHOLE_VALUE.match(column.typical)
            if value:
                return f"{query} WHERE {column.name} = {value[0]}"
        return query


def catalog(db: sqlite3.Connection, is_visible: Callable[[str], bool]) -> list[CatalogEntry]:
    """Files of one name in several folders get the folder's name too. Hidden files leave no
    trace, not even a gap in the numbering."""
    rows = db.execute("SELECT id, file, name FROM tables ORDER BY file, id")
    visible = [row for row in rows if is_visible(row[1])]
    files_by_name = defaultdict(set)
    for _, file, name in visible:
        files_by_name[name.lower()].add(file)
    names = []
    for _, file, name in visible:
        is_shared = len(files_by_name[name.lower()]) > 1
        names.append(identifier(f"{PurePosixPath(file).parent} {name}", "t") if is_shared else name)
    found = Catalog(db, is_visible)
    for (id_, file, _), name in zip(visible, distinct(names), strict=True):
        found.entries.append(CatalogEntry(found, id_, file, name))
    return list(found.entries)


class TotalsEntry(CatalogEntry):
    """The rows that a table leaves out as totals."""

    def __init__(self, table: CatalogEntry) -> None:
        super().__init__(table.catalog, table.id, table.file, f"{table.name}{TOTALS}")
        self._table = table

    @cached_property
    def about(self) -> About:
        whole = self._table.about
        columns = [c._replace(sum_doubt="", note="") for c in whole.columns]
        return About(whole.place, 0, columns, [], "", scale=whole.scale)

    def copy_to(self, target: sqlite3.Connection, name: str, source: str = "totals") -> None:
        self._table.copy_to(target, name, source)

    def places(self) -> list[dict[str, Any]]:
        return self._table.places()

    def locate(self, rowid: int) -> tuple[CatalogEntry, int]:
        return self._table.locate(rowid)


def find(entries: list[CatalogEntry], written: str) -> CatalogEntry | None:
    """The table with this name. Or the only one of the file or the sheet that has it."""
    tests: list[Callable[[CatalogEntry], bool]] = [
        lambda entry: entry.name.lower() == written.lower(),
        lambda entry: written in (entry.file, PurePosixPath(entry.file).name),
        lambda entry: is_spelling(written, entry.name),
        lambda entry: (
            entry.name.lower().endswith(ending)
            and written.lower() == str(entry.about.place.get("sheet")).lower()
        ),
    ]
    ending = identifier(written, "").strip("_").lower()
    for test in tests:
        found = list(filter(test, entries))
        if found:
            return found[0] if len(found) == 1 else None
    if written.lower().endswith(TOTALS) and written.lower().count(TOTALS) < 3:
        table = find(entries, written[: -len(TOTALS)])
        return TotalsEntry(table) if table and table.about.left_out else None
    return None


def _described(column: Column) -> str:
    asides = "".join(f" ({aside})" for aside in (column.unit, column.doubt) if aside)
    return f"{column.name}: {column.typical}{asides}"
