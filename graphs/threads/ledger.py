"""Entries that are written once and never changed, kept in any checkpointer."""

import asyncio
import uuid
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from toolrail.graphs.threads.store import ThreadStore

LedgerEntry = dict[str, Any]
_CHANNEL = "toolrail_claim"
_NAMESPACE = "toolrail_claims"


class Ledger:
    """A checkpointer keeps the first of two pending writes under one task id, and drops the
    second. So an entry is a pending write, and whoever reads back their own has won.

    Our stores file the entries under `name`. Other checkpointers give pending writes back only
    with a checkpoint, so there they go with the checkpoint that the run is at.

    All methods block. With `loop`, another checkpointer's async methods are called on it.
    """

    def __init__(
        self,
        saver: BaseCheckpointSaver[Any],
        checkpoint: RunnableConfig,
        name: uuid.UUID,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self._saver, self._name = saver, name
        self._loop = None if isinstance(saver, ThreadStore) else loop
        self._checkpoint = self._place = checkpoint
        if isinstance(saver, ThreadStore):
            self._place = address(checkpoint["configurable"]["thread_id"], _NAMESPACE, str(name))

    def add(self, slot: str, entry: LedgerEntry) -> None:
        """Store an entry, unless its slot is taken."""
        task = str(uuid.uuid5(self._name, slot))
        self._call("put_writes", self._place, [(_CHANNEL, [str(self._name), entry])], task)

    def entries(self) -> list[LedgerEntry]:
        """Another checkpointer gives none until LangGraph has stored their checkpoint."""
        if isinstance(self._saver, ThreadStore):
            written = self._saver.writes_at(self._place)
        else:
            saved = self._origin()
            writes = (saved.pending_writes or []) if saved else []
            written = [value for _, channel, value in writes if channel == _CHANNEL]
        return [entry for name, entry in written if name == str(self._name)]

    def task_writes(self, task_id: str) -> dict[str, Any]:
        """What LangGraph has stored of a task's earlier runs, by channel."""
        saved = self._call("get_tuple", self._checkpoint)
        writes = (saved and saved.pending_writes) or []
        return {channel: value for task, channel, value in writes if task == task_id}

    def _origin(self) -> CheckpointTuple | None:
        """Time travel and `update_state` copy a checkpoint. The entries stay with the original."""
        saved: CheckpointTuple | None = self._call("get_tuple", self._place)
        while saved and saved.metadata.get("source") in ("fork", "update") and saved.parent_config:
            parent = self._call("get_tuple", saved.parent_config)
            if not parent:
                break
            saved, self._place = parent, parent.config
        return saved

    def _call(self, method: str, *args: Any) -> Any:
        if self._loop is None:
            return getattr(self._saver, method)(*args)
        work = getattr(self._saver, f"a{method}")(*args)
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def address(thread: str | None, namespace: str, checkpoint: str) -> RunnableConfig:
    place = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint}
    return {"configurable": place}
