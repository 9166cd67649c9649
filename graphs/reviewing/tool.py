"""A review as an agent's tool. Listing the tools loads neither LangGraph nor a model."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException
from pydantic import BeforeValidator

from toolrail.graphs.reviewing.plan import reason_to_ask
from toolrail.graphs.reviewing.summary import summary
from toolrail.graphs.workers import in_thread
from toolrail.retrievers.folders import note_files
from toolrail.tools.documents.results import Result
from toolrail.tools.effects import READS

if TYPE_CHECKING:
    from toolrail.graphs.state import Graph

_DESCRIPTION = (
    "Read every document in full, and answer the same questions for each, with quotes. Use it for"
    " a table, a list or a count across many documents, not for one look-up."
)
_SQL_TOOL = "query_tables"
_SECONDS = 24 * 3600  # each of its requests has a deadline of its own
_RESULT_TOKENS = 2_000  # outside an agent, which would say how much room its model has

_Questions = Annotated[
    list[str],
    "Each asks one thing about a single document, such as: Which law governs it?",
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
_Folder = Annotated[str, "Only this folder or file.", BeforeValidator(lambda value: value or "")]
_Runtime = Annotated[Any, InjectedToolArg]  # LangGraph fills it in by its name


def review_tool(graph: "Graph | Callable[[], Graph]") -> BaseTool:
    """Wrap a `review_graph`, or a function that builds one when it is first needed, as a tool.

    It passes the graph's events on to the agent's `custom` stream. Its artifact's first document
    has the table's name under "review", which `kb.reviews.get` takes.
    """

    @cache
    def built() -> "Graph":
        from toolrail.graphs.private_api import without_checkpoints

        # The index keeps its cells, and a thread has no use for a thousand rows.
        return without_checkpoints(graph if isinstance(graph, Runnable) else graph())

    def review_documents(
        questions: _Questions,
        config: RunnableConfig,
        folder: _Folder = "",
        runtime: _Runtime = None,
    ) -> Result:
        run = _Run(config, runtime)
        try:
            inputs = {"questions": questions, "folder": folder}
            for event in built().stream(inputs, stream_mode=["custom", "values"]):
                run.take(*event)
        except ValueError as error:
            raise ToolException(str(error)) from None
        return run.result()

    async def areview_documents(
        questions: _Questions,
        config: RunnableConfig,
        folder: _Folder = "",
        runtime: _Runtime = None,
    ) -> Result:
        run = _Run(config, runtime)
        try:
            inputs = {"questions": questions, "folder": folder}
            review = await in_thread(built)
            async for event in review.astream(inputs, stream_mode=["custom", "values"]):
                run.take(*event)
        except ValueError as error:
            raise ToolException(str(error)) from None
        return run.result()

    def needs_approval(args: dict[str, Any]) -> str | None:
        try:
            return reason_to_ask(built().invoke(args | {"dry_run": True})["unread"])
        except ValueError:  # the call will say what is wrong with it, and cost nothing
            return None

    marks = {
        "private": True,
        "timeout": _SECONDS,
        "needs_approval": needs_approval,
        "gives_work_to": [_SQL_TOOL],
        "offer_when": "unread_files",
    }
    return StructuredTool.from_function(
        review_documents,
        areview_documents,
        description=_DESCRIPTION,
        response_format="content_and_artifact",
        metadata=READS | marks,
    )


class _Run:
    """One call of the tool. Outside an agent it has no runtime."""

    def __init__(self, config: RunnableConfig, runtime: Any) -> None:
        self._tokens = config.get("configurable", {}).get("result_tokens", _RESULT_TOKENS)
        self._runtime = runtime
        self._state: dict[str, Any] = {}

    def take(self, mode: str, event: Any) -> None:
        if mode == "values":
            self._state = event
        elif self._runtime:
            self._runtime.stream_writer(event)

    def result(self) -> Result:
        rows = self._state["rows"]
        note_files([row["file"] for row in rows])
        tools = [tool.name for tool in self._runtime.tools] if self._runtime else []
        sql_tool = _SQL_TOOL if _SQL_TOOL in tools else None
        return summary(self._state["table"], rows, self._tokens, sql_tool)
