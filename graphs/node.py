"""A graph node with a sync and an async form."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig

from toolrail.graphs.state import Update


class Node(Runnable[Any, Update]):
    """Does what `RunnableLambda(work, awork)` does, without its second trace of each step."""

    def __init__(
        self, work: Callable[[Any], Update], awork: Callable[[Any], Awaitable[Update]]
    ) -> None:
        self._work, self._awork = work, awork

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return self._work(input)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return await self._awork(input)
