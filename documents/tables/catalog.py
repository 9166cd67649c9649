"""The tables that may be seen just now, by the names that SQL knows them by."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from toolrail.documents.tables import store
from toolrail.documents.tables.about import About
from toolrail.documents.tables.columns import Column
from toolrail.documents.tables.functions import CLOCK
from toolrail.documents.tables.names import distinct, identifier, is_spelling
from toolrail.documents.tables.store import quoted

TOTALS = "_totals"
_COLUMNS_DESCRIBED = 30  # the others are only named
_WHOLE_VALUE = re.compile(r"'[^'…]+'(?!')")


class CatalogEntry:
    """One table. It is good for as long as the transaction that listed it."""

    def __init__(self, db: sqlite3.Connection, id_: int, file: str, name: str) -> None:
        self.db, self.id, self.file, self.name = db, id_, file, name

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

    def row_name(self, rowid: int) -> str:
        return f"row {rowid}"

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
        names = [column.name for column in self.about.columns]
        more = ", …" * (len(names) > _COLUMNS_DESCRIBED)
        return f"{self.name}({', '.join(names[:_COLUMNS_DESCRIBED])}{more})"

    def description(self) -> str:
        """Its name and size, and each column with its typical values."""
        columns = self.about.columns
        lines = [f"Table {self.name} has {self.about.rows} rows. Columns:"]
        lines += [f"- {_described(column)}" for column in columns[:_COLUMNS_DESCRIBED]]
        if others := columns[_COLUMNS_DESCRIBED:]:
            lines.append(f"- also {', '.join(column.name for column in others[:200])}")
        return "\n".join([*lines, self.sample()])

    def sample(self) -> str:
        """A small model copies the names and the quotes from it."""
        columns = self.about.columns[:_COLUMNS_DESCRIBED]
        amounts = [c.name for c in columns if c.kind == "number" and c.unit != "%"]
        texts = [c for c in columns if c.kind == "text" and _WHOLE_VALUE.match(c.typical)]
        texts.sort(key=lambda column: column.typical.endswith("…"))  # few values first
        figure = f"SUM({amounts[-1]})" if amounts else "COUNT(*)"
        where = "".join(
            f" WHERE {column.name} = {value[0]}"
            for column in texts[:1]
            if (value := _WHOLE_VALUE.match(column.typical))
        )
        return f"Sample query: SELECT {figure} FROM {self.name}{where}"


def catalog(db: sqlite3.Connection, is_visible: Callable[[str], bool]) -> list[CatalogEntry]:
    """Files of one name in several folders get the folder's name too. Hidden files leave no
    trace, not even a gap in the numbering."""
    rows = db.execute("SELECT id, file, name FROM tables ORDER BY file, id")
    visible = [row for row in rows if is_visible(row[1])]
    files = Counter(name for name, _ in {(name.lower(), file) for _, file, name in visible})
    names = distinct(
        identifier(f"{PurePosixPath(file).parent} {name}", "t") if files[name.lower()] > 1 else name
        for _, file, name in visible
    )
    return [
        CatalogEntry(db, id_, file, name)
        for (id_, file, _), name in zip(visible, names, strict=True)
    ]


class TotalsEntry(CatalogEntry):
    """The rows that a table leaves out as totals."""

    def __init__(self, table: CatalogEntry) -> None:
        super().__init__(table.db, table.id, table.file, f"{table.name}{TOTALS}")
        self._table = table

    @cached_property
    def about(self) -> About:
        whole = self._table.about
        columns = [c._replace(sum_doubt="", note="") for c in whole.columns]
        return About(whole.place, 0, columns, [], "")

    def copy_to(self, target: sqlite3.Connection, name: str, source: str = "totals") -> None:
        self._table.copy_to(target, name, source)

    def places(self) -> list[dict[str, Any]]:
        return self._table.places()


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
        if found := list(filter(test, entries)):
            return found[0] if len(found) == 1 else None
    if written.lower().endswith(TOTALS) and written.lower().count(TOTALS) < 3:
        table = find(entries, written[: -len(TOTALS)])
        return TotalsEntry(table) if table and table.about.left_out else None
    return None


def _described(column: Column) -> str:
    asides = "".join(f" ({aside})" for aside in (column.unit, column.doubt) if aside)
    return f"{column.name}: {column.typical}{asides}"
