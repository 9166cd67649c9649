"""Question answering with no loop: retrieve, then one model call."""

from typing import Annotated, Any

from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, tool
from langgraph.graph import END, START
from langgraph.runtime import Runtime
from langgraph.types import Checkpointer

from toolrail.graphs import prompts
from toolrail.graphs.agent_graph import with_input_checks
from toolrail.graphs.figures.answer import CHECK
from toolrail.graphs.limits import Limits, context_of
from toolrail.graphs.passages import locate
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Graph, State, Update, limits_of, state_graph
from toolrail.graphs.turn.correction import asks_for_correction
from toolrail.graphs.turn.deadline import Overdue, run_within
from toolrail.graphs.turn.finish import answer_of, finish_turn
from toolrail.graphs.turn.history import questions
from toolrail.graphs.turn.model import ModelCall, Options
from toolrail.graphs.turn.replies import as_answer
from toolrail.graphs.turn.results import sources_of
from toolrail.graphs.turn.start import start_turn
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.attached import attached_among
from toolrail.retrievers.conversation import Asked, passages_for
from toolrail.retrievers.folders import note_files
from toolrail.text import is_chinese
from toolrail.tools.documents.notes import copy_notes, edition_notes
from toolrail.tools.documents.results import citable, format_passages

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
    correct_figures: bool = False,
) -> Graph:
    """Build a graph that answers from a `KnowledgeBase` or any LangChain retriever.

    Its input, output and other arguments are those of `prebuilt_agent`.
    """
    budget = (limits or Limits()).for_context(context_of(model))
    system = SystemMessage(system_prompt or prompts.RAG)
    options = Options(budget, run_log, correct_figures)

    def retrieve(state: RagState, runtime: Runtime[Any]) -> Update:
        return _retrieve(retriever, state, runtime.context, budget)

    def prepare(state: RagState) -> ModelCall:
        call = ModelCall(state, model, system, state["messages"], [], options)
        last = max(i for i, message in enumerate(call.messages) if message.type == "human")
        call.messages = [*map(_as_plain_turn, call.messages)]
        asked = f"Passages:\n{state['passages']}\n\nQuestion: {call.messages[last].text}"
        call.messages[last] = HumanMessage(asked)
        return call

    def answer(state: RagState) -> Update:
        call = prepare(state)
        if not state["passages"]:
            return call.answer(_nothing_found(state["messages"]), "no_documents")
        reply = call.send(lambda: call.fit(lambda: model.invoke([system, *call.messages])))
        return call.answer(*as_answer(reply))

    async def aanswer(state: RagState) -> Update:
        if not state["passages"]:
            return answer(state)
        call = prepare(state)
        reply = await call.asend(call.afit(lambda: model.ainvoke([system, *call.messages])))
        return await in_thread(call.answer, *as_answer(reply))

    def finish(state: RagState) -> Update:
        return finish_turn(state, run_log)

    graph = state_graph(None, None)
    graph.add_node("retrieve", retrieve)
    graph.add_node("model", RunnableLambda(answer, aanswer), input_schema=RagState)
    graph.add_node("finish", finish)
    graph.add_edge(START, "retrieve")
    graph.add_edge("retrieve", "model")
    if correct_figures:
        graph.add_conditional_edges("model", _after_model, ["model", "finish"])
    else:
        graph.add_edge("model", "finish")
    graph.add_edge("finish", END)
    return with_input_checks(graph.compile(checkpointer), limits)


def rag_tool(
    pipeline: Graph,
    name: str = "ask_documents",
    description: str = "Answer a full question from the user's documents, citing its sources.",
) -> BaseTool:
    """Wrap a `rag_pipeline` as a tool. The agent sees its answer, and not the passages."""

    @tool(name, description=description, response_format="content_and_artifact")
    def ask_documents(question: str) -> tuple[str, list[Document]]:
        state = pipeline.invoke({"messages": [("user", question)]})
        flagged = [figure["text"] for figure in state["figures"] if not figure["supported"]]
        sources = [
            Document("", id=source["id"], metadata=source | {"toolrail_unsupported": flagged})
            for source in state["sources"]
        ]
        return "\n".join([answer_of(state["messages"]), *state["warnings"]]), sources

    ask_documents.metadata = {"read_only": True, "timeout": Limits().model_timeout}  # a model call
    return ask_documents


def _retrieve(
    retriever: KnowledgeBase | RetrieverLike, state: RagState, context: Any, budget: Limits
) -> Update:
    """Start the turn, and record the search as its one step."""
    update = start_turn(state, context, budget)
    asked = Asked.last_in(state["messages"])
    found = _search(retriever, asked, limits_of(update["turn"], budget).tool_timeout)
    notes = []
    if isinstance(retriever, KnowledgeBase):
        note_files([passage.metadata["source"] for passage in found])  # for `rag_tool`
        notes = edition_notes(found, retriever.file_list()) + copy_notes(found)
    passages = format_passages(found, notes)
    step = {
        "tool": "retrieve",
        "args": {"query": asked.question},
        "status": "ok",
        "result": passages,
        "passages": locate(found, passages),
    }
    update["domains"] = update["turn"]["routed"] = ["knowledge"]
    update["turn"]["offered"] = ["retrieve"]
    return update | {"passages": passages, "steps": [step], "sources": sources_of(found)}


def _after_model(state: RagState) -> str:
    return "finish" if state["turn"]["ending"] else "model"


def _search(source: KnowledgeBase | RetrieverLike, asked: Asked, seconds: float) -> list[Document]:
    try:
        found = run_within(seconds, passages_for, asked, source, _PASSAGES)
        if isinstance(source, KnowledgeBase):  # a question may call an attached file just "this"
            files = source.file_list()
            for name in source.attached.newest_first(attached_among(files.counts))[:_PASSAGES]:
                found += files.ends(name, _PASSAGES // 2)
        return citable(found, asked.with_subject())
    except Overdue as error:
        raise TimeoutError(f"The retriever gave {error}. Raise Limits.tool_timeout.") from None


def _as_plain_turn(message: AnyMessage) -> AnyMessage:
    """A draft that was sent back, in a form that a model with no tools can read."""
    if asks_for_correction(message):
        return HumanMessage(message.text, name="toolrail")
    draft = isinstance(message, AIMessage) and [c["name"] for c in message.tool_calls] == [CHECK]
    return AIMessage(message.text) if draft else message


def _nothing_found(messages: list[AnyMessage]) -> AIMessage:
    """With no passage a model could only guess, so none is asked."""
    chinese = is_chinese(questions(messages)[-1])
    return AIMessage(_NOTHING_FOUND_CHINESE if chinese else _NOTHING_FOUND)
