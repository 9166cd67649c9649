"""What toolrail notes in a message's `response_metadata`. Threads store these names."""

from typing import TYPE_CHECKING, Any, TypedDict, cast

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage


class Working(TypedDict):
    """How a guided model came to its answer, for the person to read."""

    quotes: list[str]  # what it took from passages and results, in its own words
    steps: list[str]  # one line for each; code has redone the sums that it could read


class SearchFacts(TypedDict, total=False):
    """What a search of the documents knows beside its passages."""

    missing_words: list[str]  # of the query, that no document has
    unread_files: int  # that match nearly as well as the best, and of which nothing is shown
    languages: list[str]  # of the documents
    search_in: str  # their language, if it is not the query's
    matching_files: int
    unshown_files: int
    missing_note: str  # the result's line on the missing words
    rest_note: str  # its line on how to get the other matches


class Metadata(TypedDict, total=False):
    # On a question.
    stopped: bool  # its turn never ended
    # On a reply.
    prefetched: bool  # the router made these calls, and no model
    small_model: bool  # wrote it, so a call that may change something waits for approval
    working: Working  # of a guided model's answer
    unsupported: list[str]  # an answer's flagged figures, which are no source for a later one
    # On a reply or a result.
    warnings: list[str]  # doubts of its own, which join the turn's
    # On a tool's result.
    status: str  # why the call gave no result
    seconds: float
    nested_tokens: dict[str, int]  # what models used inside the tool
    sources: list[dict[str, Any]]
    search: SearchFacts
    files: list[str]  # of the documents, that it shows something of
    passages: dict[str, list[int]]  # by its id, where each starts and ends in the text
    schema: bool  # it only describes tables, and holds none of their data
    action: bool  # its tool is not known only to read
    found_tools: list[str]  # that this search for tools has opened
    stored: str  # the key of the whole text, if this one is cut
    decided: dict[str, Any]  # a person's decision on the call
    edited_args: dict[str, Any]
    must_call: list[str]  # a guided model's next step is one of these tools


def metadata(message: "BaseMessage") -> Metadata:
    """The message's own dict, to read or to write."""
    return cast(Metadata, message.response_metadata)


def passage_texts(result: str, spans: dict[str, list[int]]) -> dict[str, str]:
    """The text of each of a result's `passages`, by its id."""
    return {id_: result[start:end] for id_, (start, end) in spans.items()}


def with_metadata(message: "BaseMessage", added: Metadata) -> Any:
    return message.model_copy(update={"response_metadata": {**message.response_metadata, **added}})
