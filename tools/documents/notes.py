"""What a search says beside its passages, so that a few of them are not taken for all there is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from langchain_core.documents import Document

from toolrail.retrievers.editions import Edition
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.ranking import without_figures
from toolrail.retrievers.index.wording import is_everyday, language_of
from toolrail.retrievers.knowledge_base import Matches
from toolrail.tools.documents.results import shortened, some

_MOST_NOTES = 2  # of each kind


def wording_notes(query: str, matches: Matches) -> list[str]:
    own, others = language_of(query), sorted(matches.languages - {language_of(query)})
    # A Chinese text may hold an English name, and then it was found.
    is_found = own == "English" and matches.hits and not matches.missing
    if own and others and own not in matches.languages and not is_found:
        return [f"The documents are in {others[0]}: search with {others[0]} words."]
    notes = []
    missing = [word for word in matches.missing if not is_everyday(word)]
    if missing:
        words = " or ".join(f'"{shortened(word, 40)}"' for word in missing[:3])
        doubt = ", so these passages may be about something else" if matches.hits else ""
        notes.append(f"No document has {words}{doubt}.")
    if own and others and not matches.hits:
        notes.append(f"Some documents are in {others[0]}.")
    return notes


def copy_notes(passages: Iterable[Document], most: int = 5) -> list[str]:
    """Two contracts may have the same clause, so the files of its copies are named."""
    copies: dict[str, dict[str, None]] = defaultdict(dict)
    for passage in passages:
        copies[some(passage.metadata.get("copies", []), most)][f"[{passage.id}]"] = None
    notes = [f"The text of {' '.join(ids)} is also in {n}." for n, ids in copies.items() if n]
    return notes[: most - 1]


def edition_notes(passages: Sequence[Document], files: FileList, most: int = 5) -> list[str]:
    notes: dict[str, None] = {}
    lookalikes = defaultdict(list)
    for name, text in {p.metadata["source"]: p.page_content for p in passages[::-1]}.items():
        if editions := files.editions(name):
            notes[f"Like-named files, by their dates: {_dated(editions, most)}."] = None
        else:
            lookalikes[without_figures(text)].append(name)
    for names in lookalikes.values():
        if editions := files.dated(names):
            notes[f"The files' dates: {_dated(editions, most)}."] = None
    return list(notes)[::-1][:_MOST_NOTES]


def _dated(editions: dict[str, Edition], most: int) -> str:
    return some([n if str(e) in n else f"{n} ({e})" for n, e in editions.items()], most)
