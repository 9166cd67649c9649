"""Question answering with no loop: retrieve, then one model call."""

from typing import Annotated

from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.retrievers import RetrieverLike
from langchain_core.tools import BaseTool, tool
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer

from toolrail.graphs import prompts
from toolrail.graphs.account import answer_of, close_turn
from toolrail.graphs.deadline import Overdue, spawn, within
from toolrail.graphs.history import fit, questions
from toolrail.graphs.limits import Limits, fitted
from toolrail.graphs.node import Node
from toolrail.graphs.recovery import start_turn
from toolrail.graphs.replies import as_answer
from toolrail.graphs.request import Request, aconsult, consult
from toolrail.graphs.results import sources_of
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Context, Graph, Input, Output, State, Update, context_of
from toolrail.retrievers import KnowledgeBase
from toolrail.tools.knowledge import citable, format_passages

_PASSAGES = 4
_NOTHING_FOUND = "The documents do not answer this question."
_NOTHING_FOUND_CHINESE = "文档中没有找到这个问题的答案。"


class RagState(State):
    passages: Annotated[str, PrivateStateAttr]


def rag_pipeline(
    model: BaseChatModel,
    retriever: KnowledgeBase | RetrieverLike,
    *,
    system_prompt: str | None = None,
    limits: Limits | None = None,
    checkpointer: Checkpointer = None,
    run_log: RunLog | None = None,
) -> Graph:
    """Build a graph that answers from a `KnowledgeBase` or any LangChain retriever.

    Its input, output and other arguments are those of `prebuilt_agent`.
    """
    search = (
        retriever.as_retriever(_PASSAGES) if isinstance(retriever, KnowledgeBase) else retriever
    )
    budget = fitted(limits, model)
    system = SystemMessage(system_prompt or prompts.RAG)

    def retrieve(state: RagState) -> Update:
        update = start_turn(state, budget)
        seconds = Context(**update["turn"]["context"]).narrow(budget).tool_timeout
        *earlier, query = questions(state["messages"])
        found = _search(search, query, seconds)
        if not found and earlier:  # a follow-up such as "and why?" has no words of its own
            query = f"{earlier[-1]} {query}"
            found = _search(search, query, seconds)
        passages = format_passages(found)
        step = {"tool": "retrieve", "args": {"query": query}, "status": "ok", "result": passages}
        update["domains"] = update["turn"]["routed"] = ["knowledge"]
        update["turn"]["offered"] = ["retrieve"]
        return update | {"passages": passages, "steps": [step], "sources": sources_of(found)}

    def prepare(state: RagState) -> Request | Update:
        if not state["passages"]:
            return close_turn(state, _nothing_found(state["messages"]), "no_documents")
        *history, question = fit(state["messages"], budget.history_tokens, budget.history_turns)
        asked = HumanMessage(f"Passages:\n{state['passages']}\n\nQuestion: {question.text}")
        seconds = context_of(state).narrow(budget).model_timeout

        def review(reply: AIMessage) -> Update:
            return close_turn(state, *as_answer(reply), seen=system.text + asked.text)

        return Request(model, [system, *history, asked], seconds, review)

    def answer(state: RagState) -> Update:
        return consult(state, prepare(state), run_log)

    async def aanswer(state: RagState) -> Update:
        return await aconsult(state, prepare(state), run_log)

    graph = StateGraph(RagState, Context, input_schema=Input, output_schema=Output)
    graph.add_node("retrieve", retrieve)
    graph.add_node("model", Node(answer, aanswer))
    graph.add_edge(START, "retrieve")
    graph.add_edge("retrieve", "model")
    graph.add_edge("model", END)
    return graph.compile(checkpointer)


def rag_tool(
    pipeline: Graph,
    name: str = "ask_documents",
    description: str = "Answer a full question from the user's documents, citing its sources.",
) -> BaseTool:
    """Wrap a `rag_pipeline` as a tool. The agent sees its answer, and not the passages."""

    @tool(name, description=description, response_format="content_and_artifact")
    def ask_documents(question: str) -> tuple[str, list[Document]]:
        state = pipeline.invoke({"messages": [("user", question)]})
        sources = [Document("", id=source["id"], metadata=source) for source in state["sources"]]
        return "\n".join([answer_of(state["messages"]), *state["warnings"]]), sources

    ask_documents.metadata = {"timeout": Limits().model_timeout}  # it holds a model call
    return ask_documents


def _search(retriever: RetrieverLike, query: str, seconds: float) -> list[Document]:
    try:
        return citable(within(seconds, spawn(retriever.invoke, query)), query)
    except Overdue as error:
        raise TimeoutError(f"The retriever gave {error}. Raise Limits.tool_timeout.") from None


def _nothing_found(messages: list[AnyMessage]) -> AIMessage:
    """With no passage a model could only guess, so none is asked."""
    chinese = any("\u4e00" <= character <= "\u9fff" for character in questions(messages)[-1])
    return AIMessage(_NOTHING_FOUND_CHINESE if chinese else _NOTHING_FOUND)
