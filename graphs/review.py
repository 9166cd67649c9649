"""A review as a hand-built `StateGraph`: a row for each file, and a cell for each question.

list_files -> read_file (one task for each file) -> gather -> (more files) ... -> the end

To change a node, copy this file: it runs from anywhere.
"""

import math
import operator
from typing import Annotated, Any, NotRequired

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableLambda
from langgraph.channels import EphemeralValue
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, StateGraph
from langgraph.types import Overwrite, Send
from typing_extensions import TypedDict

from toolrail.graphs.limits import Limits
from toolrail.graphs.reviewing import plan
from toolrail.graphs.reviewing.reader import Reader
from toolrail.graphs.state import Context, Graph, Update
from toolrail.graphs.turn.deadline import within_loop
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.reviews import Row

# LangGraph looks over all of a step's tasks each time that one ends, so they go out in waves.
_ROUNDS_IN_A_WAVE = 16


class Input(TypedDict):
    questions: list[str]
    folder: NotRequired[Annotated[str, EphemeralValue]]  # or one file; without it, all
    dry_run: NotRequired[Annotated[bool, EphemeralValue]]  # only count what is unread


class Output(TypedDict):
    rows: Annotated[list[Row], operator.add]  # each task adds its own
    table: str  # its name in SQL, and for `kb.reviews.get`
    unread: plan.Unread  # what a dry run has counted


class State(Input, Output):
    files: list[str]


class Task(TypedDict):
    file: str
    questions: list[str]
    table: str


def review_graph(
    model: BaseChatModel | str,
    kb: KnowledgeBase,
    *,
    at_once: int | None = None,
    limits: Limits | None = None,
) -> Graph:
    """Build the graph that asks the same questions of every file.

    Args:
        at_once: Requests at a time: 8 unless it is given, and 1 for the embedded model.
        limits: Its `model_timeout` holds for each request.
    """
    chat = chat_model(model) if isinstance(model, str) else model
    reader = Reader(chat, kb, at_once, limits or Limits())

    def list_files(state: State) -> Update:
        """Check the questions, and find the files that this run may see."""
        questions = plan.checked_questions(state.get("questions"))
        files = plan.files_in(kb, state.get("folder") or "")
        table = plan.table_name(questions, files, reader.model_key)
        begun = {"questions": questions, "table": table, "rows": Overwrite([])}
        if state.get("dry_run"):
            return begun | {"files": [], "unread": reader.unread(files, questions)}
        kb.reviews.begin(table, questions, files)
        get_stream_writer()(plan.Started(table=table, questions=questions, files=files))
        return begun | {"files": files}

    def next_wave(state: State) -> list[Send] | str:
        """The map: one task for each file, so that no file's text can sway another's row."""
        done = len(state["rows"])
        wave = state["files"][done : done + reader.at_once * _ROUNDS_IN_A_WAVE]
        questions, table = state["questions"], state["table"]
        tasks = [Task(file=file, questions=questions, table=table) for file in wave]
        return [Send("read_file", task) for task in tasks] or END

    async def aread_file(task: Task) -> Update:
        """Ask what is not yet known of one file, check the quotes, and keep the cells."""
        row = await reader.row(task["file"], task["questions"], task["table"])
        get_stream_writer()(plan.Finished(table=task["table"], row=row))
        return {"rows": [row]}

    def read_file(task: Task) -> Update:
        return within_loop(math.inf, aread_file(task))  # each request has its own deadline

    def gather(state: State) -> None:
        """The reduce: it runs once a wave has ended, when `rows` has them all, in order."""

    graph: StateGraph[Any, Any, Any, Any]
    graph = StateGraph(State, Context, input_schema=Input, output_schema=Output)
    graph.add_node("list_files", list_files)
    graph.add_node("read_file", RunnableLambda(read_file, aread_file), input_schema=Task)
    graph.add_node("gather", gather)

    graph.add_edge(START, "list_files")
    graph.add_conditional_edges("list_files", next_wave, ["read_file", END])
    graph.add_edge("read_file", "gather")
    graph.add_conditional_edges("gather", next_wave, ["read_file", END])
    return graph.compile(name="review").with_config(max_concurrency=reader.at_once)
