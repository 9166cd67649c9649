"""The form of a result: passages under their ids, then notes, all within the model's room."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

from langchain_core.documents import Document
from langchain_core.tools import ToolException

from toolrail.retrievers.excerpts import excerpt
from toolrail.retrievers.file_names import files_called, similar_names
from toolrail.retrievers.folders import is_visible
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.store import document_id
from toolrail.retrievers.tokens import count_tokens

Result = tuple[str, list[Document]]

NOTES = "\n\nAbout this result: "  # all that follows is the tool's own text, and no passage's
NO_FILES = "There are no documents to read. Tell the user so."
EXCERPT_SIZE = 700
_NAME_SIZE = 200


class SearchFacts(TypedDict):
    """What a search found out beside its passages, for code that must not read our notes."""

    missing_words: list[str]  # of the query, that no document has
    languages: list[str]  # of the documents
    search_in: str  # their language, if none of them is in the query's
    matching_files: int
    unshown_files: int  # of those
    unread_files: int  # of those again, that match nearly as well as the best file
    missing_note: str  # the line of the result that names the missing words, if there is one
    rest_note: str  # the line that says how to see the other matches, if there is one


class Found(list[Document]):
    """A search's artifact: its passages, and its facts even where it has no passage."""

    def __init__(self, passages: Iterable[Document], facts: SearchFacts) -> None:
        super().__init__(passages)
        self.facts = facts


def citable(
    documents: Iterable[Document], query: str = "", size: int = EXCERPT_SIZE
) -> list[Document]:
    """Copies with a stable id, a source and bounded text, cut to the part that fits the query."""
    found: dict[str, Document] = {}
    for document in documents:
        id_ = document_id(document)
        metadata = {**document.metadata, "source": str(document.metadata.get("source") or id_)}
        if is_visible(metadata["source"]):  # another kind of retriever knows no folder limits
            text = excerpt(document.page_content, query, size)
            found.setdefault(id_, Document(text, id=id_, metadata=metadata))
    return list(found.values())


def format_passages(documents: Iterable[Document], notes: Sequence[str] = ()) -> str:
    """Passages as a model reads them, each under the `[id]` to cite."""
    text = "\n\n".join(f"[{document.id}] {document.page_content}" for document in documents)
    return text + NOTES + "\n".join(notes) if notes else text


def size_of(documents: Iterable[Document]) -> int:
    return sum(count_tokens(f"[{d.id}] {d.page_content}\n\n") for d in documents)


def fitting(documents: Iterable[Document], tokens: int) -> list[Document]:
    """As many from the start as fit, and at least one."""
    kept: list[Document] = []
    for document in documents:
        tokens -= size_of([document])
        if kept and tokens < 0:
            break
        kept.append(document)
    return kept


def some(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shortened(name) for name in names[:most]) + more


def shortened(text: str, size: int = _NAME_SIZE) -> str:
    return text if len(text) <= size else text[:size] + "…"


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def one_file(written: str, files: FileList, suffix: str) -> str:
    """The file that a name stands for. Otherwise the error says what to do next."""
    written = shortened(written, 1000)
    names = files_called(written, files)
    if len(names) > 1:
        editions = list(files.editions(names[0]))
        is_dated = set(editions) == set(names)
        choices = f", newest first: {some(editions)}" if is_dated else f": {some(names)}"
        raise ToolException(
            f"{shortened(written)!r} fits {len(names):,} files{choices}. Give one of these names."
        )
    if not names and not files.counts:
        raise ToolException(NO_FILES)
    if not names:
        similar = similar_names(written, files.counts, 5)
        hint = f" Similar names: {some(similar)}." if similar else ""
        raise ToolException(
            f"No file is named {shortened(written)!r}.{hint}"
            f" Call list_documents{suffix} for the names."
        )
    if names[0] not in files.counts:
        raise ToolException(
            f"{names[0]} could not be read: {files.problems[names[0]]}. Tell the user so."
        )
    return names[0]
