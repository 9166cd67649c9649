"""A search of a knowledge base, which also says what it leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass

from langchain_core.documents import Document
from langchain_core.tools import ToolException

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.conversation import Asked, passages_for
from toolrail.retrievers.file_names import files_named_in, folders_called
from toolrail.retrievers.index.ranking import WEAK, Hit
from toolrail.retrievers.knowledge_base import Matches
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools.documents.listing import one_folder
from toolrail.tools.documents.notes import copy_notes, edition_notes, wording_notes
from toolrail.tools.documents.reading import whole_file
from toolrail.tools.documents.results import (
    EXCERPT_SIZE,
    NO_FILES,
    Result,
    citable,
    counted,
    fitting,
    format_passages,
    one_file,
    size_of,
)
from toolrail.tools.tables import TableTool

_FEWEST, _MOST = 3, 8  # passages, with a small context and a large one
_TIE = 0.9
_NOTE_TOKENS = 150
_SHORTEST_EXCERPT = 160


@dataclass
class Search:
    """One call. `tokens` is the room for its result."""

    kb: KnowledgeBase
    sql: TableTool | None
    suffix: str
    tokens: int

    def run(self, query: str, file: str, per_file: bool, start: int) -> Result:
        matches = self._matches(query, file)
        hits = _best_of_each_file(matches.hits) if per_file else matches.hits
        if hits and not 0 <= start < len(hits):
            raise ToolException(f"The matches have ended. Give a start from 0 to {len(hits) - 1}.")
        if per_file and hits:
            return self._each_file(query, matches, hits, start)
        found = self.kb.documents_of(hits[start : start + self._count()])
        return self._result(query, matches, citable(found, query), start=start)

    def up_front(self, asked: Asked) -> Result:
        """For a question as it was asked: the files that it names, and the best other passages."""
        files, subject = self.kb.file_list(), asked.with_subject()
        whole: list[Document] = []
        notes, inside = [], []
        named = files_named_in(asked.question, files)
        most = max(1, (self._count() - 1) // max(1, len(named)))
        for name in named:
            if self.sql and any("rows" in passage.metadata for passage in files.ends(name)):
                continue  # a sheet comes with its columns, for SQL
            if passages := whole_file(name, files, self._room() - size_of(whole)):
                whole += passages
                notes.append(f"{name} is shown whole.")
            else:
                inside += self.kb.documents_of(self.kb.matches(asked.question, [name]).hits[:most])
                notes.append(f"{name} is too long to show here: use read_document{self.suffix}.")
        # After other questions there are two subjects that it may be about.
        found = passages_for(asked, self.kb, self._count() + bool(asked.earlier), WEAK)
        read = {passage.metadata["source"] for passage in whole}
        others = [passage for passage in inside + found if passage.metadata["source"] not in read]
        others = citable(others, subject)[: max(len(found), len(inside) + 1)]
        matches = self.kb.matches(asked.question)
        return self._result(subject, matches, others, whole, notes, asked.question)

    def _result(
        self,
        subject: str,
        matches: Matches,
        found: list[Document],
        whole: list[Document] | None = None,
        notes: list[str] | None = None,
        question: str = "",
        start: int = 0,
    ) -> Result:
        whole, files = whole or [], self.kb.file_list()
        if not found and not whole:
            advice = ["No passage matches.", *(notes or []), *wording_notes(subject, matches)]
            if not advice[-1].endswith("words."):
                advice.append("Try other words." if files.counts else NO_FILES)
            return " ".join(advice) + (self.sql.listing() if self.sql else ""), []
        if not whole and not start:
            found = found + self._ties(subject, matches.hits, found)
        while True:
            shown = whole + (self.sql.describe(found, subject) if self.sql else found)
            said = [
                *(notes or []),
                *edition_notes(whole + found, files),
                *copy_notes(found, max(5, self.tokens // 400)),
                *self._rest(matches.hits, {passage.id for passage in whole + found}, start),
                *([] if whole else wording_notes(question or subject, matches)),
            ]
            text = format_passages(shown, said)
            if count_tokens(text) <= self.tokens or len(found) <= (not whole):
                return text, shown
            found = found[:-1]

    def _ties(self, query: str, hits: list[Hit], found: list[Document]) -> list[Document]:
        """Other files that match as well as the best does. Three of eight would pass for all."""
        seen = {passage.metadata["source"] for passage in found}
        level = [hit for hit in hits if hit.score >= _TIE * hits[0].score]
        others = [hit for hit in _first_of_each_file(level) if hit.file not in seen]
        room = self.tokens // 2 - size_of(found)
        if sum(count_tokens(hit.id + hit.text) for hit in others) > room:
            return []
        return citable(self.kb.documents_of(others), query)

    def _rest(self, hits: list[Hit], shown: set[str | None], start: int) -> list[str]:
        left = (
            at
            for at, hit in enumerate(hits[start:], start)
            if shown.isdisjoint(same.id for same in [hit, *hit.copies])
        )
        if (first := next(left, None)) is None:
            return []
        files = len({same.file for hit in hits for same in [hit, *hit.copies]})
        how = f"start={first}" + ", or per_file=true for each file's best" * (files > 1)
        count = f"{counted(len(hits), 'passage')} in {counted(files, 'file')} match"
        return [f"{count}. For the rest, search with {how}."]

    def _each_file(self, query: str, matches: Matches, hits: list[Hit], start: int) -> Result:
        notes = wording_notes(query, matches)
        editions = edition_notes(
            self.kb.documents_of(hits[start : start + _MOST]), self.kb.file_list()
        )
        room = self._room() - count_tokens("".join(notes + editions))
        size = min(max(room // (len(hits) - start), _SHORTEST_EXCERPT), EXCERPT_SIZE)

        def passages() -> Iterator[Document]:
            texts: dict[str, str] = {}
            for hit in hits[start:]:
                for passage in citable(self.kb.documents_of([hit]), query, size):
                    if (first := texts.setdefault(hit.text, hit.file)) != hit.file:
                        passage.page_content = f"The same text as in {first}."
                    yield passage

        shown = fitting(passages(), room)
        count = f"{counted(len(hits), 'file')} match{'es' * (len(hits) == 1)}"
        if (end := start + len(shown)) < len(hits):
            count += f". For the other {len(hits) - end:,}, search again with start={end}"
        return format_passages(shown, [*editions, f"{count}.", *notes]), shown

    def _matches(self, query: str, file: str) -> Matches:
        if not file.strip("./\\* "):
            return self.kb.matches(query)
        files = self.kb.file_list()
        if file not in files.counts and folders_called(file, files.counts):
            prefix = one_folder(file, list(files.counts), self.suffix)
            return self.kb.matches(query, [n for n in files.counts if n.startswith(prefix)])
        return self.kb.matches(query, [one_file(file, files, self.suffix)])

    def _count(self) -> int:
        return min(max(self.tokens // 1000, _FEWEST), _MOST)

    def _room(self) -> int:
        return self.tokens - _NOTE_TOKENS


def _best_of_each_file(hits: list[Hit]) -> list[Hit]:
    return _first_of_each_file([same for hit in hits for same in [hit, *hit.copies]])


def _first_of_each_file(hits: list[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.file, hit)
    return list(first.values())
