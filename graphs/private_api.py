"""Where the graphs reach past LangChain's public API. A test guards each."""

import asyncio
from functools import wraps
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_config
from langgraph.graph.state import CompiledStateGraph

_CHECKPOINTER = "__pregel_checkpointer"


def running_checkpointer() -> BaseCheckpointSaver[Any] | None:
    """From the run, not the builder: a parent graph or LangGraph's server attaches its own."""
    saver = get_config()["configurable"].get(_CHECKPOINTER)
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def can_pause() -> bool:
    """Should LangGraph stop naming the checkpointer, a run with a thread is taken to have one."""
    run = get_config()["configurable"]
    return bool(running_checkpointer()) if _CHECKPOINTER in run else "thread_id" in run


def forget_answers() -> None:
    """LangGraph stores the answers of a task that fails, and would use them before a new one."""
    if send := get_config()["configurable"].get("__pregel_send"):
        send([("__resume__", [])])


def last_question(task_writes: dict[str, Any]) -> tuple[Any, bool]:
    """What a task last asked, and whether it then failed while it held an answer."""
    raised = task_writes.get("__interrupt__")
    cut_short = bool(task_writes.get("__resume__")) and "__error__" in task_writes
    return raised[-1].value if raised else None, cut_short


def containing_exit(tool: BaseTool) -> BaseTool:
    """LangChain runs an async tool as a task of its own, from which sys.exit() stops the loop."""

    @wraps(tool._arun)
    async def contained(*args: Any, **kwargs: Any) -> Any:
        try:
            return await tool._arun(*args, **kwargs)
        except (SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RuntimeError(repr(error)) from error

    copy = tool.model_copy()
    vars(copy)["_arun"] = contained
    return copy


def without_checkpoints(
    graph: CompiledStateGraph[Any, Any, Any, Any],
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A subgraph that stores nothing. With its parent's durability it would wait for a write."""
    return graph.copy({"checkpointer": False}).with_config(
        configurable={"__pregel_durability": "exit"}
    )
