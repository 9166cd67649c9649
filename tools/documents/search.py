"""A search of a knowledge base, which also says what it leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from langchain_core.documents import Document
from langchain_core.tools import ToolException

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.attached import attached_among
from toolrail.retrievers.conversation import Asked, passages_for
from toolrail.retrievers.file_names import files_named_in, folders_called
from toolrail.retrievers.index.ranking import WEAK, Hit
from toolrail.retrievers.knowledge_base import Matches
from toolrail.retrievers.named_parties import files_by_party
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools.documents.listing import one_folder
from toolrail.tools.documents.notes import Wording, copy_notes, edition_notes
from toolrail.tools.documents.reading import whole_file
from toolrail.tools.documents.results import (
    EXCERPT_SIZE,
    NO_FILES,
    Found,
    Result,
    SearchFacts,
    citable,
    counted,
    fitting,
    format_passages,
    one_file,
    size_of,
    some,
)
from toolrail.tools.tables import TableTool

_FEWEST, _MOST = 3, 8  # passages, with a small context and a large one
_TIE = 0.9
_CLOSE = 0.6  # of the best score
_NOTE_TOKENS = 150
_SHORTEST_EXCERPT = 160


@dataclass
class _Named:
    """What is shown of the files that a question names."""

    whole: list[Document] = field(default_factory=list)
    inside: list[Document] = field(default_factory=list)  # the best of those that are too long
    notes: list[str] = field(default_factory=list)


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
        found = citable(self.kb.documents_of(hits[start : start + self._count()]), query)
        wording = Wording.of(query, matches)
        if not found:
            return self._nothing(matches, wording, [])
        if start == 0:
            found += self._ties(query, matches.hits, found)
        return self._fitted(query, matches, wording, found, _Named(), start)

    def up_front(self, asked: Asked) -> Result:
        """For a question as it was asked: the files that it names, and the best other passages.

        If it holds a part of some files' names, such as a company's, it keeps to those files.
        """
        subject = asked.with_subject()
        named = self._named_files(asked.question)
        within = None if named.whole else self._keep_to_parties(asked.question, named)
        within = self._add_attached(asked.question, named, within)
        matches = self.kb.matches(asked.question, within)
        # After other questions there are two subjects that it may be about.
        count = self._count() + 1 if asked.earlier else self._count()
        best = passages_for(asked, self.kb, count, WEAK, within)
        read = {passage.metadata["source"] for passage in named.whole}
        unread = [p for p in named.inside + best if p.metadata["source"] not in read]
        found = citable(unread, subject)[: max(len(best), len(named.inside) + 1)]
        if named.whole:
            return self._fitted(subject, matches, Wording(), found, named)
        if not found:
            return self._nothing(matches, Wording.of(subject, matches), named.notes)
        found += self._ties(subject, matches.hits, found)
        return self._fitted(subject, matches, Wording.of(asked.question, matches), found, named)

    def _keep_to_parties(self, question: str, named: _Named) -> list[str] | None:
        """The files of the parties that a question names. Of several, each gets a passage."""
        files: set[str] = set()
        best: list[Hit] = []
        for party in files_by_party(question, self.kb):
            files.update(party)
            best += self.kb.matches(question, party).hits[:1]
        files.update(passage.metadata["source"] for passage in named.inside)
        if not best:
            return None
        if len(best) > 1:
            named.inside += self.kb.documents_of(best[: self._count()])
        if len(files) == len(self.kb.file_list().counts):
            return None
        named.notes.append(f"The search kept to {some(sorted(files), 4)}. Search again for others.")
        return sorted(files)

    def _named_files(self, question: str) -> _Named:
        """Read each file that a question names, or its best passages if it is too long."""
        files, named = self.kb.file_list(), _Named()
        names = files_named_in(question, files)
        for name in names:
            is_sheet = any("rows" in passage.metadata for passage in files.ends(name))
            if self.sql and is_sheet:
                continue  # it comes with its columns, for SQL
            passages = whole_file(name, files, self._room() - size_of(named.whole))
            if passages:
                named.whole += passages
                named.notes.append(f"{name} is shown whole.")
                continue
            share = max(1, (self._count() - 1) // len(names))
            named.inside += self.kb.documents_of(self.kb.matches(question, [name]).hits[:share])
            named.notes.append(f"{name} is too long to show here: use read_document{self.suffix}.")
        return named

    def _add_attached(
        self, question: str, named: _Named, within: list[str] | None
    ) -> list[str] | None:
        """Show the conversation's attached files, which a question may call just "this".

        They get half of the room. Returns the files in which to look for the other passages.
        """
        files = self.kb.file_list()
        attached = attached_among(files.counts)
        if not attached:
            return within
        named.notes.insert(0, f"The user attached to this conversation: {some(attached, 20)}.")
        others = [name for name in files.counts if name not in attached]
        room = self._room() // 2 if others else self._room()
        shown = {passage.metadata["source"] for passage in named.whole + named.inside}
        for name in self.kb.attached.newest_first(attached):
            if name in shown:
                continue
            first = files.ends(name)[:1]
            is_sheet = self.sql and "rows" in first[0].metadata  # it comes with its columns
            passages = [] if is_sheet else whole_file(name, files, room - size_of(named.whole))
            if passages:
                named.whole += passages
                named.notes.append(f"{name} is shown whole.")
            elif len(named.inside) < self._count() - 1:
                best = self.kb.documents_of(self.kb.matches(question, [name]).hits[:1])
                named.inside += best or first
                named.notes.append(f"For all of {name}, use read_document{self.suffix}.")
        read = {passage.metadata["source"] for passage in named.whole}
        return [name for name in {*(within or others), *attached} if name not in read]

    def _nothing(self, matches: Matches, wording: Wording, notes: list[str]) -> Result:
        """Say that no passage matches, and what to try."""
        advice = ["No passage matches.", *notes, *wording.notes()]
        if not wording.search_in:
            advice.append("Try other words." if self.kb.file_list().counts else NO_FILES)
        tables = self.sql.listing() if self.sql else ""
        return " ".join(advice) + tables, _found([], matches, wording)

    def _fitted(
        self,
        subject: str,
        matches: Matches,
        wording: Wording,
        found: list[Document],
        named: _Named,
        start: int = 0,
    ) -> Result:
        """The passages with their notes. The last passages are dropped until it all fits."""
        files = self.kb.file_list()
        fewest = 0 if named.whole else 1
        while True:
            passages = named.whole + found
            shown = named.whole + (self.sql.describe(found, subject) if self.sql else found)
            rest = _rest_note(matches.hits, passages, start)
            notes = named.notes + edition_notes(passages, files)
            notes += copy_notes(found, max(5, self.tokens // 400))
            if rest:
                notes.append(rest)
            text = format_passages(shown, notes + wording.notes())
            if count_tokens(text) <= self.tokens or len(found) <= fewest:
                return text, _found(shown, matches, wording, rest)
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

    def _each_file(self, query: str, matches: Matches, hits: list[Hit], start: int) -> Result:
        """One passage of each matching file, shortened so that as many as possible fit."""
        wording = Wording.of(query, matches)
        first = self.kb.documents_of(hits[start : start + _MOST])
        editions = edition_notes(first, self.kb.file_list())
        room = self._room() - count_tokens("".join(wording.notes() + editions))
        size = min(max(room // (len(hits) - start), _SHORTEST_EXCERPT), EXCERPT_SIZE)
        shown = fitting(self._excerpts(query, hits[start:], size), room)
        count = "1 file matches" if len(hits) == 1 else f"{len(hits):,} files match"
        end = start + len(shown)
        if end < len(hits):
            count += f". For the other {len(hits) - end:,}, search again with start={end}"
        text = format_passages(shown, [*editions, f"{count}.", *wording.notes()])
        return text, _found(shown, matches, wording)

    def _excerpts(self, query: str, hits: list[Hit], size: int) -> Iterator[Document]:
        """Each hit's passage. A text that was given already is only pointed to."""
        first_file: dict[str, str] = {}
        for hit in hits:
            for passage in citable(self.kb.documents_of([hit]), query, size):
                first = first_file.setdefault(hit.text, hit.file)
                if first != hit.file:
                    passage.page_content = f"The same text as in {first}."
                yield passage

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


def _found(shown: list[Document], matches: Matches, wording: Wording, rest: str = "") -> Found:
    matching = {hit.file for hit in _with_copies(matches.hits)}
    unshown = set(matching)
    for passage in shown:
        unshown -= {passage.metadata["source"], *passage.metadata.get("copies", [])}
    best = max((hit.score for hit in matches.hits), default=0)
    close = {hit.file for hit in _with_copies(matches.hits) if hit.score >= _CLOSE * best}
    facts = SearchFacts(
        missing_words=wording.missing,
        languages=sorted(matches.languages),
        search_in=wording.search_in,
        matching_files=len(matching),
        unshown_files=len(unshown),
        unread_files=len(unshown & close),
        missing_note=wording.missing_note(),
        rest_note=rest,
    )
    return Found(shown, facts)


def _rest_note(hits: list[Hit], shown: list[Document], start: int) -> str:
    """How many passages match and how to see the others, or nothing if all are shown."""
    shown_ids = {passage.id for passage in shown}
    for at in range(start, len(hits)):
        if any(same.id in shown_ids for same in _with_copies([hits[at]])):
            continue
        files = len({hit.file for hit in _with_copies(hits)})
        count = f"{counted(len(hits), 'passage')} in {counted(files, 'file')} match"
        other_way = ", or per_file=true for each file's best" if files > 1 else ""
        return f"{count}. For the rest, search with start={at}{other_way}."
    return ""


def _with_copies(hits: list[Hit]) -> list[Hit]:
    every = []
    for hit in hits:
        every.append(hit)
        every += hit.copies
    return every


def _best_of_each_file(hits: list[Hit]) -> list[Hit]:
    return _first_of_each_file(_with_copies(hits))


def _first_of_each_file(hits: list[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.file, hit)
    return list(first.values())
