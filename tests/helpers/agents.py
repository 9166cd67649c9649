"""Small tools, and one way to run a turn in each of LangGraph's modes."""

import asyncio
from itertools import count

from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from toolrail.tools import Domain

THREAD = {"configurable": {"thread_id": "1"}}
MODES = ["invoke", "ainvoke", "stream", "astream"]
_ids = count()


def calls(*made):
    """One reply with several calls, each given as (name, args)."""
    tool_calls = [{"name": name, "args": args, "id": f"c{next(_ids)}"} for name, args in made]
    return AIMessage("", tool_calls=tool_calls)


def play(graph, inputs, mode="invoke", config=THREAD, **options):
    if isinstance(inputs, str):
        inputs = {"messages": [("user", inputs)]}
    if mode == "invoke":
        return graph.invoke(inputs, config, **options)
    if mode == "ainvoke":
        return asyncio.run(graph.ainvoke(inputs, config, **options))
    options["stream_mode"] = ["messages", "values"]

    async def collect():
        return [event async for event in graph.astream(inputs, config, **options)]

    events = graph.stream(inputs, config, **options) if mode == "stream" else asyncio.run(collect())
    return [value for kind, value in events if kind == "values"][-1]


def statuses(state):
    return [step["status"] for step in state["steps"]]


def alone(*tools):
    return [Domain("office", "Office work.", list(tools))]


class Shop:
    """Two domains whose tools record what really ran."""

    def __init__(self):
        self.ran = []

        @tool
        def find_order(number: int, detail: bool = False) -> str:
            """Look up an order by its number."""
            self.ran.append(("find_order", number))
            return f"order {number} has shipped"

        @tool
        def refund(number: int, amount: float) -> str:
            """Refund an order."""
            self.ran.append(("refund", number, amount))
            return f"refunded {amount}"

        refund.metadata = {"needs_approval": True}

        @tool(return_direct=True)
        def receipt(number: int) -> str:
            """Print the receipt of an order."""
            if number < 0:
                raise LookupError("no such order")
            return f"receipt {number}"

        @tool
        async def forecast(city: str) -> str:
            """Forecast the weather in a city."""
            self.ran.append(("forecast", city))
            return f"sun in {city}"

        self.orders = Domain(
            "orders",
            "Look up and refund orders.",
            [find_order, refund, receipt],
            examples=["where is my order", "refund my order", "我的订单到哪了"],
        )
        self.weather = Domain(
            "weather", "Weather forecasts.", [forecast], examples=["weather tomorrow", "明天天气"]
        )
        self.domains = [self.orders, self.weather]
