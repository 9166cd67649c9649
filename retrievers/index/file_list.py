"""The files that may be seen in one revision of the index. Each part is read when first needed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from langchain_core.documents import Document

from toolrail.retrievers.database import Database
from toolrail.retrievers.editions import Edition, date_in_text, document_of, edition_in_name
from toolrail.retrievers.folders import Limit, is_visible
from toolrail.retrievers.index import store
from toolrail.retrievers.index.stretches import Stretch, stretches

_AMONG = "IN (SELECT value FROM json_each(?))"
_DATED_PASSAGES = 5  # a document's date stands near its start or its end


class FileList:
    """A document that was added without a file goes by its source."""

    def __init__(self, database: Database, under: tuple[Limit, ...]) -> None:
        self._database, self._under = database, under
        self._text_dates: dict[str, tuple[int, ...]] = {}

    @cached_property
    def counts(self) -> dict[str, int]:
        """Each file's number of passages, in the order of the names."""
        query = "SELECT file, count(*) FROM passages WHERE file IS NOT NULL GROUP BY file"
        with self._database.reading() as db:
            counts = {name: n for name, n in db.execute(query) if is_visible(name, self._under)}
        return dict(
            sorted(({name: len(ids) for name, ids in self._added.items()} | counts).items())
        )

    @cached_property
    def problems(self) -> dict[str, str]:
        """The files that could not be read, with the reason."""
        with self._database.reading() as db:
            rows = db.execute("SELECT name, problem FROM files WHERE problem IS NOT NULL")
            return {name: why for name, why in rows if is_visible(name, self._under)}

    @cached_property
    def warnings(self) -> dict[str, list[str]]:
        with self._database.reading() as db:
            rows = db.execute("SELECT name, warnings FROM files WHERE warnings IS NOT NULL")
            return {name: json.loads(said) for name, said in rows if is_visible(name, self._under)}

    def passages(self, name: str) -> list[Document]:
        with self._database.reading() as db:
            return store.of_file(db, name) or store.get(db, self._added.get(name, []))

    def stretches(self, name: str) -> list[Stretch]:
        """A file's text in order, cut where its passages end."""
        if not is_visible(name, self._under):
            return []
        with self._database.reading() as db:
            found = stretches(db, name)
        # Added documents have no sections, nor has a file that an earlier release read.
        return found or [Stretch(passage) for passage in self.passages(name)]

    def ends(self, name: str, count: int = 1) -> list[Document]:
        """A file's first and last passages, without reading those between."""
        total = self.counts.get(name, 0)
        places = sorted({*range(min(count, total)), *range(max(0, total - count), total)})
        added = self._added.get(name, [])
        ids = [added[at] if len(added) == total else f"{name}#{at + 1}" for at in places]
        with self._database.reading() as db:
            return store.get(db, ids)

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each file's first heading, or else its first line."""
        firsts = {self._added.get(name, [f"{name}#1"])[0]: name for name in self.counts}
        query = f"SELECT id, text, metadata FROM texts WHERE id {_AMONG}"
        titles = dict.fromkeys(self.counts, "")
        with self._database.reading() as db:
            for id_, text, metadata in db.execute(query, (json.dumps(list(firsts)),)):
                about = json.loads(metadata)
                title = str(about.get("title") or about.get("heading") or text)
                titles[firsts[id_]] = title.strip().partition("\n")[0].partition(" > ")[0]
        return titles

    def characters(self, name: str) -> int:
        query = "SELECT sum(length(lead) + length(text)) FROM sections WHERE file = ?"
        with self._database.reading() as db:
            (size,) = db.execute(query, (name,)).fetchone()
        return size or sum(len(passage.page_content) for passage in self.passages(name))

    def rows(self, names: Iterable[str]) -> list[int]:
        """The rows of these files' passages."""
        names = list(names)
        ids = [id_ for name in names for id_ in self._added.get(name, [])]
        query = f"SELECT row FROM passages WHERE file {_AMONG} OR id {_AMONG}"
        with self._database.reading() as db:
            return [row for (row,) in db.execute(query, (json.dumps(names), json.dumps(ids)))]

    def editions(self, name: str) -> dict[str, Edition]:
        """A file and its other editions, newest first. Empty if nothing tells them apart."""
        return self.dated(self._by_document.get(document_of(name), []))

    def dated(self, names: list[str]) -> dict[str, Edition]:
        """Newest first, by the dates in their names, or in their text where those do not tell."""
        if len(names) < 2:
            return {}
        found = {name: edition_in_name(name) for name in names}
        if len({date for date, _ in found.values() if date}) < len(names):
            for name, (date, version) in found.items():
                stated = self._text_date(name)
                found[name] = Edition(stated if stated[: len(date)] == date else date, version)
        if len(set(found.values())) < 2:
            return {}
        return dict(sorted(found.items(), key=lambda item: item[1], reverse=True))

    def _text_date(self, name: str) -> tuple[int, ...]:
        if name not in self._text_dates:
            ends = self.ends(name, _DATED_PASSAGES)
            prose = [p.page_content for p in ends if "rows" not in p.metadata]
            self._text_dates[name] = date_in_text("\n".join(prose))
        return self._text_dates[name]

    @cached_property
    def _by_document(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.counts:
            if name not in self._added:
                found[document_of(name)].append(name)
        return found

    @cached_property
    def _added(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        with self._database.reading() as db:
            query = "SELECT id, metadata FROM passages WHERE file IS NULL ORDER BY row"
            for id_, metadata in db.execute(query):
                source = store.source_in(metadata)
                if is_visible(source, self._under):
                    found[source].append(id_)
        return found
