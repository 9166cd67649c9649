"""A node or an edge that runs where it is called."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig

from toolrail.graphs.state import State


class Inline(Runnable[State, Any]):
    """Like `RunnableLambda`, without its span in the trace or its trip to a worker thread.

    Those cost more than most steps of a turn. A function that may block needs an async twin.
    """

    def __init__(
        self, func: Callable[[State], Any], afunc: Callable[[State], Awaitable[Any]] | None = None
    ) -> None:
        self.func, self.afunc, self.name = func, afunc, func.__name__

    def invoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.func(input)

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await self.afunc(input) if self.afunc else self.func(input)
