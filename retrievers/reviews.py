"""What reviews keep in the index: finished cells, and each review's rows as a table for SQL.

The index's triggers drop both when their file changes or goes.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

from toolrail.documents.tables import store
from toolrail.documents.tables.about import About, Typed, typed
from toolrail.documents.tables.catalog import Catalog, CatalogEntry
from toolrail.documents.tables.functions import CLOCK
from toolrail.documents.tables.layout import Grid
from toolrail.documents.tables.table import Table
from toolrail.retrievers.database import Database
from toolrail.retrievers.folders import is_visible, note_files

Status = Literal["found", "absent", "unclear", "failed"]

_TABLE_NAME = re.compile("review_[a-z]+")
_FILES_CITED = 3
NOT_READ = "The file has changed since the review, or the review was stopped before it."


class Finding(TypedDict):
    """An answer, and the file's own words for it."""

    answer: str
    quote: str  # empty if the file does not have what the model quoted
    source: str  # the id of the passage in which the quote begins
    page: int | None


class Cell(Finding):
    """One file's answer to one question."""

    question: str
    status: Status
    note: str  # why it is unclear, or has failed
    others: list[Finding]  # from parts of the file that answer otherwise


class Row(TypedDict):
    file: str
    cells: list[Cell]


class Review(NamedTuple):
    questions: list[str]
    rows: list[Row]


def empty_cell(question: str, status: Status, note: str = "") -> Cell:
    return Cell(
        question=question,
        answer="",
        quote="",
        source="",
        page=None,
        status=status,
        note=note,
        others=[],
    )


class Reviews:
    """A knowledge base's `reviews`. Like its searches, they show only the folders in force."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def cells(self, file: str, digest: str, model: str) -> dict[str, Cell]:
        """By question, the cells that this model has filled from the file's present text."""
        if not is_visible(file):
            return {}
        query = "SELECT question, cell FROM review_cells WHERE (file, model, digest) = (?, ?, ?)"
        with self._database.reading() as db:
            kept = db.execute(query, (file, model, digest)).fetchall()
        return {question: json.loads(cell) for question, cell in kept}

    def begin(self, table: str, questions: Sequence[str], files: Iterable[str]) -> None:
        """Give each file a row at once, so that a review that is stopped shows what it lacks."""
        add_row = "INSERT OR IGNORE INTO review_rows (review, file) VALUES (?, ?)"
        with self._database.writing() as db:
            db.execute("REPLACE INTO reviews VALUES (?, ?)", (table, json.dumps(questions)))
            db.executemany(add_row, [(table, file) for file in files])

    def keep(self, table: str, row: Row, digest: str, model: str) -> None:
        """Store a row, and for later reviews those of its cells that did not fail."""
        fill_row = "UPDATE review_rows SET cells = ? WHERE review = ? AND file = ?"
        with self._database.writing() as db:
            filled = db.execute(fill_row, (json.dumps(row["cells"]), table, row["file"]))
            if not filled.rowcount:  # the file was removed while the model read it
                return
            for cell in row["cells"]:
                if cell["status"] != "failed":
                    values = (row["file"], model, cell["question"], digest, json.dumps(cell))
                    db.execute("REPLACE INTO review_cells VALUES (?, ?, ?, ?, ?)", values)

    def get(self, table: str) -> Review | None:
        """The review with this table's name, unless none of its files may be seen."""
        with self._database.reading() as db:
            return _review(db, table)


def tables_named_in(db: sqlite3.Connection, sql: str) -> list[CatalogEntry]:
    """No listing has a review's table, since its questions are the asker's own affair."""
    entries: list[CatalogEntry] = []
    for name in dict.fromkeys(_TABLE_NAME.findall(sql.lower())):
        review = _review(db, name)
        if review:
            note_files([row["file"] for row in review.rows])
            entries.append(ReviewEntry(db, name, review))
    return entries


def _review(db: sqlite3.Connection, table: str) -> Review | None:
    stored = db.execute("SELECT questions FROM reviews WHERE name = ?", (table,)).fetchone()
    if not stored:
        return None
    questions = json.loads(stored[0])
    unread = [empty_cell(question, "failed", NOT_READ) for question in questions]
    rows = []
    query = "SELECT file, cells FROM review_rows WHERE review = ? ORDER BY file"
    for file, cells in db.execute(query, (table,)):
        if is_visible(file):
            rows.append(Row(file=file, cells=json.loads(cells) if cells else unread))
    return Review(questions, rows) if rows else None


class ReviewEntry(CatalogEntry):
    """A review for SQL: `file`, then q1, q1_status, q1_quote and q1_source for each question."""

    def __init__(self, db: sqlite3.Connection, name: str, review: Review) -> None:
        super().__init__(Catalog(db, is_visible), 0, review.rows[0]["file"], name)
        self._review = review

    @cached_property
    def about(self) -> About:
        doubts = []
        for at in range(len(self._review.questions)):
            statuses = Counter(row["cells"][at]["status"] for row in self._review.rows)
            if statuses["unclear"] or statuses["failed"]:
                counts = f"{statuses['unclear']} unclear and {statuses['failed']} failed"
                doubts.append(f"q{at + 1} ({counts})")
        said = [f"has cells that are not settled, in {', '.join(doubts)}"] if doubts else []
        return self._typed.about._replace(doubts=said, doubtful_rows=[])

    def copy_to(self, target: sqlite3.Connection, name: str, source: str = "records") -> None:
        columns = self.about.columns
        store.create(target, name, columns, CLOCK)
        marks = ", ".join("?" for _ in columns)
        values = zip(*self._typed.records[1:], strict=True)
        target.executemany(f"INSERT INTO main.{store.quoted(name)} VALUES ({marks})", values)

    def places(self) -> list[dict[str, Any]]:
        cited = self._review.rows[:_FILES_CITED]
        return [{"source": row["file"], "table": self.name} for row in cited]

    @cached_property
    def _typed(self) -> Typed:
        """A column whose answers are all numbers, or all dates, can be added up or compared."""
        header = ["file"]
        for number in range(1, len(self._review.questions) + 1):
            header += [f"q{number}{part}" for part in ("", "_status", "_quote", "_source")]
        lines = []
        for number, row in enumerate(self._review.rows, 1):
            line = [row["file"]]
            for cell in row["cells"]:
                line += [cell["answer"], cell["status"], cell["quote"], cell["source"]]
            lines.append((number, line))
        grid = Grid(lines, header)
        return typed(Table(grid), grid)
