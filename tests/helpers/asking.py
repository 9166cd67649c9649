"""Every way in which a model gets called, as one function."""

import asyncio
import operator
from functools import reduce

from chat_server import ChatServer
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from toolrail.models import chat_model

PLAIN = ["invoke", "ainvoke"]
STREAMED = ["stream", "astream", "graph", "agraph"]
MODES = PLAIN + STREAMED


@tool
def weather(city: str) -> str:
    """Report the weather in a city."""


@tool
def penalty(amount: float, days: int) -> str:
    """Compute a late fee."""


@tool
def note(text: str) -> str:
    """Save a note."""


@tool
def clock(zone: str = "UTC") -> str:
    """Tell the time."""


TOOLS = [weather, penalty, note, clock]


def ask(model, mode, messages=(("user", "hi"),)):
    """The final message, and the pieces of text that were streamed."""
    messages = list(messages)
    if mode in PLAIN:
        reply = model.invoke(messages) if mode == "invoke" else asyncio.run(model.ainvoke(messages))
        return reply, []
    if mode in ("stream", "astream"):
        chunks = list(model.stream(messages)) if mode == "stream" else _all(model.astream(messages))
        return reduce(operator.add, chunks), [chunk.text for chunk in chunks if chunk.text]
    builder = StateGraph(MessagesState)
    node = (lambda state: state["messages"]) | model | (lambda reply: {"messages": [reply]})

    async def call(state):
        return await node.ainvoke(state)

    builder.add_node("model", call if mode == "agraph" else lambda state: node.invoke(state))
    graph = builder.add_edge(START, "model").compile()
    run = graph.astream if mode == "agraph" else graph.stream
    events = run({"messages": messages}, stream_mode=["messages", "values"])
    events = _all(events) if mode == "agraph" else list(events)
    pieces = [event[0].text for kind, event in events if kind == "messages" and event[0].text]
    return events[-1][1]["messages"][-1], pieces


def _all(stream):
    async def collect():
        return [item async for item in stream]

    return asyncio.run(collect())


def play(replies, mode, tools=TOOLS, **options):
    """Ask once over HTTP. Returns the message, the streamed pieces and the server."""
    with ChatServer(replies) as server:
        model = chat_model("test", base_url=server.url, **{"api_key": "k"} | options)
        message, pieces = ask(model.bind_tools(tools) if tools else model, mode)
    assert not server.refusals
    return message, pieces, server


def calls_of(message):
    return [(call["name"], call["args"]) for call in message.tool_calls]
