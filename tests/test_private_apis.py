"""Each private API that toolrail leans on. A failure here names what an upgrade has changed."""

import asyncio
import inspect
import sys

import pytest
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from toolrail.graphs.private_api import (
    can_pause,
    containing_exit,
    running_checkpointer,
    without_checkpoints,
)


@pytest.mark.parametrize("saver", [InMemorySaver(), None])
def test_langgraph_still_names_the_running_checkpointer(saver):
    seen = []
    graph = StateGraph(MessagesState)
    graph.add_node("look", lambda state: seen.append((running_checkpointer(), can_pause())))
    graph = graph.add_edge(START, "look").compile(saver)
    graph.invoke({"messages": []}, {"configurable": {"thread_id": "1"}})
    assert seen == [(saver, saver is not None)], "Update graphs/private_api.py."


def test_approvals_would_survive_the_loss_of_that_name():
    assert RunnableLambda(lambda _: can_pause()).invoke(None, {"configurable": {"thread_id": "1"}})


def test_a_tool_still_runs_through_arun():
    @tool
    async def leave() -> str:
        """Exit."""
        sys.exit(3)

    with pytest.raises(RuntimeError, match="SystemExit"):
        asyncio.run(containing_exit(leave).ainvoke({}))


def test_postgres_saver_still_works_through_cursor():
    saver = pytest.importorskip("langgraph.checkpoint.postgres").PostgresSaver
    assert list(inspect.signature(saver._cursor).parameters) == ["self", "pipeline"]
    for method in (saver.put, saver.put_writes, saver.get_tuple, saver.list):
        assert "self._cursor(" in inspect.getsource(method), "Update graphs/threads/postgres.py."


def test_a_subgraph_can_still_store_nothing_under_a_durable_parent():
    inner = StateGraph(MessagesState).add_node("inner", lambda state: {}).add_edge(START, "inner")
    unsaved = without_checkpoints(inner.compile())
    outer = StateGraph(MessagesState).add_node("outer", lambda state: unsaved.invoke(state))
    saver = InMemorySaver()
    graph = outer.add_edge(START, "outer").compile(saver)
    graph.invoke({"messages": []}, {"configurable": {"thread_id": "1"}}, durability="sync")
    assert {stored.config["configurable"]["checkpoint_ns"] for stored in saver.list(None)} == {""}
