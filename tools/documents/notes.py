"""What a search says beside its passages, so that a few of them are not taken for all there is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from langchain_core.documents import Document

from toolrail.retrievers.editions import Edition
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.ranking import without_figures
from toolrail.retrievers.index.wording import is_everyday, language_of
from toolrail.retrievers.knowledge_base import Matches
from toolrail.tools.documents.results import shortened, some

_MOST_NOTES = 2  # of each kind


@dataclass
class Wording:
    """How a query's words differ from the documents'."""

    search_in: str = ""  # their language, if none of them is in the query's
    missing: list[str] = field(default_factory=list)  # uncommon words that no document has
    also_in: str = ""  # the language of some documents, if nothing matched
    has_matches: bool = False

    @classmethod
    def of(cls, query: str, matches: Matches) -> "Wording":
        own = language_of(query)
        others = sorted(matches.languages - {own})
        other = others[0] if own and others else ""
        has_matches = bool(matches.hits)
        # A Chinese text may hold an English name, and then it was found.
        is_found = own == "English" and has_matches and not matches.missing
        if other and own not in matches.languages and not is_found:
            return cls(search_in=other)
        missing = [word for word in matches.missing if not is_everyday(word)]
        return cls(missing=missing, also_in="" if has_matches else other, has_matches=has_matches)

    def missing_note(self) -> str:
        if not self.missing:
            return ""
        words = " or ".join(f'"{shortened(word, 40)}"' for word in self.missing[:3])
        if self.has_matches:
            return f"No document has {words}, so these passages may be about something else."
        return f"No document has {words}."

    def notes(self) -> list[str]:
        if self.search_in:
            return [f"The documents are in {self.search_in}: search with {self.search_in} words."]
        notes = [self.missing_note()] if self.missing else []
        if self.also_in:
            notes.append(f"Some documents are in {self.also_in}.")
        return notes


def copy_notes(passages: Iterable[Document], most: int = 5) -> list[str]:
    """Name the other files that hold a passage's text. Two contracts may have the same clause."""
    ids_by_files: dict[str, list[str]] = defaultdict(list)
    for passage in passages:
        files = some(passage.metadata.get("copies", []), most)
        if files and f"[{passage.id}]" not in ids_by_files[files]:
            ids_by_files[files].append(f"[{passage.id}]")
    notes = []
    for files, ids in ids_by_files.items():
        notes.append(f"The text of {' '.join(ids)} is also in {files}.")
    return notes[: most - 1]


def edition_notes(passages: Sequence[Document], files: FileList, most: int = 5) -> list[str]:
    """Give the dates of files that have like names, or the same text but for its figures."""
    best_text: dict[str, str] = {}
    for passage in reversed(passages):  # so that each file's best passage is the one left
        best_text[passage.metadata["source"]] = passage.page_content
    notes = []
    lookalikes = defaultdict(list)
    for name, text in best_text.items():
        editions = files.editions(name)
        if editions:
            notes.append(f"Like-named files, by their dates: {_dated(editions, most)}.")
        else:
            lookalikes[without_figures(text)].append(name)
    for names in lookalikes.values():
        editions = files.dated(names)
        if editions:
            notes.append(f"The files' dates: {_dated(editions, most)}.")
    distinct = list(dict.fromkeys(notes))
    distinct.reverse()
    return distinct[:_MOST_NOTES]


def _dated(editions: dict[str, Edition], most: int) -> str:
    """The files' names, each with its date unless the name shows it."""
    names = []
    for name, edition in editions.items():
        names.append(name if str(edition) in name else f"{name} ({edition})")
    return some(names, most)
