"""What the SQLite and PostgreSQL thread stores share."""

import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Sequence
from typing import Any, Self

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from toolrail.graphs.workers import in_thread

FORMAT_VERSION = 1
_LEASES = (
    "CREATE TABLE IF NOT EXISTS toolrail_leases (thread_id TEXT PRIMARY KEY, owner TEXT,"
    " expires DOUBLE PRECISION, watched DOUBLE PRECISION, stopped INTEGER)"
)
_SIGN_OUTS = (
    "CREATE TABLE IF NOT EXISTS toolrail_sign_outs (browser TEXT PRIMARY KEY, count INTEGER)"
)
_INTERRUPT = "channel = '__interrupt__'"
_CHECKPOINT = "FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"

# The checkpoints that this process has written lately. One of them that is gone was deleted.
_written = deque[str](maxlen=1024)


class ThreadDeleted(ValueError):
    """Someone deleted a thread while a run was at work on it."""


class CompressingSerializer(JsonPlusSerializer):
    """Every checkpoint repeats the recent messages, and they compress well."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return (f"{kind}+zlib", zlib.compress(data, 1)) if len(data) > 4096 else (kind, data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, packed, _ = data[0].partition("+zlib")
        return super().loads_typed((kind, zlib.decompress(data[1]) if packed else data[1]))


class ThreadStore(BaseCheckpointSaver[str], ABC):
    """What the SQLite and PostgreSQL stores add to LangGraph's checkpointers."""

    _writes_table: str

    def thread_ids(self, prefix: str = "") -> list[str]:
        """The ids that start with `prefix`, newest first."""
        query = "SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY max(checkpoint_id) DESC"
        return [thread for thread in self.execute(query) if thread.startswith(prefix)]

    def paused_ids(self) -> list[str]:
        """The threads whose last checkpoint has been interrupted."""
        return self.execute(
            f"SELECT DISTINCT thread_id FROM {self._writes_table} AS w WHERE {_INTERRUPT}"
            " AND checkpoint_id = (SELECT max(checkpoint_id) FROM checkpoints AS c"
            " WHERE c.thread_id = w.thread_id AND c.checkpoint_ns = '')"
        )

    def threads(self) -> list[dict[str, str]]:
        """Each thread's `id`, the time it was `updated` and its last `question`, newest first."""
        found = []
        for thread in self.thread_ids():
            if saved := self.get({"configurable": {"thread_id": thread}}):
                messages = saved["channel_values"].get("messages", [])
                asked = ["", *(m.text for m in messages if m.type == "human")]
                found.append({"id": thread, "updated": saved["ts"], "question": asked[-1]})
        return found

    def transcript(self, thread: str) -> list[AnyMessage]:
        """All of a thread's messages, with the old turns that have left its state."""
        config: RunnableConfig = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
        messages: dict[str | None, AnyMessage] = {}
        for saved in self.list(config):  # newest first
            for message in reversed(saved.checkpoint["channel_values"].get("messages", [])):
                messages.setdefault(message.id, message)
        return list(messages.values())[::-1]

    def writes_at(self, config: RunnableConfig) -> list[Any]:
        """The values that `put_writes` has stored at an address, which needs no checkpoint."""
        return [self.serde.loads_typed(row) for row in self._writes(_address(config))]

    def put(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> RunnableConfig:
        """Store a checkpoint, unless that would bring a deleted thread back."""
        saved = super().put(config, *args, **kwargs)
        thread, namespace, new = _address(saved)
        parent = config["configurable"].get("checkpoint_id")
        # Checked after the write, since a deletion could come between a check and the write.
        if parent in _written and not self.execute(
            f"SELECT 1 {_CHECKPOINT}", thread, namespace, parent
        ):
            self.execute(f"DELETE {_CHECKPOINT}", thread, namespace, new)
            if not self.get({"configurable": {"thread_id": thread}}):  # its id may be in use again
                self.delete_thread(thread)
            raise ThreadDeleted("This conversation was deleted while it was being answered.")
        _written.append(new)
        return saved

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def execute(self, sql: str, *values: Any) -> list[Any]:
        """Run a statement, with a ? for each value, and return the first column of its rows."""

    @abstractmethod
    def _writes(self, address: Sequence[str]) -> Sequence[tuple[str, bytes]]: ...

    def _check_format(self) -> None:
        self.execute("CREATE TABLE IF NOT EXISTS toolrail_format (version INTEGER PRIMARY KEY)")
        versions = self.execute("SELECT version FROM toolrail_format")
        if not versions:
            self.execute(f"INSERT INTO toolrail_format VALUES ({FORMAT_VERSION})")
        elif max(versions) > FORMAT_VERSION:
            raise ValueError("A newer toolrail stored these threads. Upgrade to open them.")

    def _add_own_tables(self) -> None:
        """Older releases take no notice of these."""
        self.execute(_LEASES)
        self.execute(_SIGN_OUTS)
        self.execute(
            f"CREATE INDEX IF NOT EXISTS toolrail_interrupts ON {self._writes_table}"
            f" (thread_id, checkpoint_id) WHERE {_INTERRUPT}"
        )

    # LangGraph's async checkpointers are tied to one event loop; these forms work on any.

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await in_thread(self.get_tuple, config)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await in_thread(lambda: list(self.list(*args, **kwargs))):
            yield saved

    async def aput(self, *args: Any, **kwargs: Any) -> RunnableConfig:
        return await in_thread(lambda: self.put(*args, **kwargs))

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await in_thread(lambda: self.put_writes(*args, **kwargs))

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(self.delete_thread, thread_id)


def _address(config: RunnableConfig) -> list[str]:
    keys = ("thread_id", "checkpoint_ns", "checkpoint_id")
    return [str(config["configurable"][key]) for key in keys]
