"""What the SQLite and PostgreSQL thread stores share."""

import hashlib
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple, Self

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from toolrail.graphs.stores import Sql, marks
from toolrail.graphs.threads.schema import IS_INTERRUPT
from toolrail.graphs.threads.steps import (
    Step,
    ends_turn,
    remember_step,
    spare_steps,
    steps_up_to,
    written_step,
)
from toolrail.graphs.workers import in_thread

_AT_ADDRESS = "WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
_IN_THREAD = "WHERE thread_id = ? AND checkpoint_ns = ''"
_CHECKPOINT = f"FROM checkpoints {_AT_ADDRESS}"
_FILE = "FROM toolrail_files WHERE thread_id = ? AND name = ?"
_PAGE = 4  # checkpoints read at a time
_MOST_VALUES = 500  # in one statement; an older SQLite takes 999


class ThreadDeleted(ValueError):
    """Someone deleted a thread while a run was at work on it."""


class StoredFile(NamedTuple):
    """A file that is kept with a thread."""

    name: str
    size: int  # in bytes
    digest: str  # the SHA-256 of its content, in hexadecimal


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
    _value_column: str  # of that table

    def thread_ids(self, prefix: str = "") -> list[str]:
        """The ids that start with `prefix`, newest first."""
        query = "SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY max(checkpoint_id) DESC"
        return [thread for thread in self.execute(query) if thread.startswith(prefix)]

    def paused_ids(self) -> list[str]:
        """The threads whose last checkpoint has been interrupted."""
        return self.execute(
            f"SELECT DISTINCT thread_id FROM {self._writes_table} AS w WHERE {IS_INTERRUPT}"
            " AND checkpoint_id = (SELECT max(checkpoint_id) FROM checkpoints AS c"
            " WHERE c.thread_id = w.thread_id AND c.checkpoint_ns = '')"
        )

    def threads(self) -> list[dict[str, str]]:
        """Each thread's `id`, the time it was `updated` and its last `question`, newest first."""
        found = []
        for thread in self.thread_ids():
            saved = self.get({"configurable": {"thread_id": thread}})
            if not saved:
                continue
            question = ""
            for message in saved["channel_values"].get("messages", []):
                if message.type == "human":
                    question = message.text
            found.append({"id": thread, "updated": saved["ts"], "question": question})
        return found

    def transcript(self, thread: str) -> list[AnyMessage]:
        """All of a thread's messages, with the old turns that have left its state."""
        messages: dict[str | None, AnyMessage] = {}
        for saved in self.list(_config(thread)):  # newest first
            for message in reversed(saved.checkpoint["channel_values"].get("messages", [])):
                messages.setdefault(message.id, message)
        return list(messages.values())[::-1]

    def turn_ends(self, thread: str, before: str | None = None) -> Iterator[CheckpointTuple]:
        """The last checkpoint of each turn, newest first, or of the turns `before` such a one."""
        later = self.get_tuple(_config(thread, before)) if before else None
        seen = {_question_id(later) if later else None, None}
        while True:
            cursor = _config(thread, before) if before else None
            page = list(self.list(_config(thread), before=cursor, limit=_PAGE))
            for saved in page:
                is_input = saved.metadata.get("source") == "input"  # it holds the turn before
                if not is_input and _question_id(saved) not in seen:
                    seen.add(_question_id(saved))
                    yield saved
            if len(page) < _PAGE:
                return
            before = page[-1].checkpoint["id"]

    def first_messages(self, thread: str) -> Sequence[AnyMessage]:
        """The messages that a thread began with, which may have left its state since."""
        query = f"SELECT checkpoint_id FROM checkpoints {_IN_THREAD} ORDER BY 1 LIMIT 2"
        for checkpoint_id in self.execute(query, thread):  # the first may hold only the input
            saved = self.get(_config(thread, checkpoint_id))
            if saved and saved["channel_values"].get("messages"):
                return list(saved["channel_values"]["messages"])
        return []

    def writes_at(self, config: RunnableConfig) -> list[Any]:
        """The values that `put_writes` has stored at an address, which needs no checkpoint."""
        query = f"SELECT type, {self._value_column} FROM {self._writes_table} {_AT_ADDRESS}"
        return [self.serde.loads_typed(row) for row in self.rows(query, *_address(config))]

    def put_file(self, thread: str, name: str, content: bytes) -> StoredFile:
        """Keep a file until its thread is deleted. It replaces the thread's file of that name."""
        file = StoredFile(name, len(content), hashlib.sha256(content).hexdigest())
        sql = (
            "INSERT INTO toolrail_files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (thread_id, name)"
            " DO UPDATE SET size = excluded.size, digest = excluded.digest,"
            " added = excluded.added, content = excluded.content"
        )
        self.execute(sql, thread, file.name, file.size, file.digest, time.time(), content)
        return file

    def list_files(self, thread: str) -> list[StoredFile]:
        """A thread's files, oldest first."""
        query = "SELECT name, size, digest FROM toolrail_files WHERE thread_id = ? ORDER BY added"
        return [StoredFile(*row) for row in self.rows(query, thread)]

    def get_file(self, thread: str, name: str) -> bytes | None:
        """A file's content, or None if the thread has no such file."""
        found = self.execute(f"SELECT content {_FILE}", thread, name)
        return found[0] if found else None

    def delete_file(self, thread: str, name: str) -> bool:
        """Delete a file, and return whether there was one."""
        with self._writing() as db:
            deleted: int = db.execute(f"DELETE {_FILE}", [thread, name]).rowcount
        self._clear_journal()
        return deleted > 0

    def files_size(self, threads: Iterable[str]) -> int:
        """The bytes in all the files of these threads."""
        names = list(set(threads))
        total = 0
        for start in range(0, len(names), _MOST_VALUES):
            batch = names[start : start + _MOST_VALUES]
            query = f"SELECT size FROM toolrail_files WHERE thread_id IN ({marks(batch)})"
            total += sum(self.execute(query, *batch))
        return total

    def check_writable(self) -> None:
        """Raise OSError unless the store can be written. It writes a lease that has expired."""
        sql = (
            "INSERT INTO toolrail_leases VALUES ('', '', 0, ?, 0)"
            " ON CONFLICT (thread_id) DO UPDATE SET watched = excluded.watched"
        )
        self.execute(sql, time.time())  # a new value, since SQLite skips a write of the same one

    def delete_thread(self, thread_id: str) -> None:
        """Delete a thread and its files. The files go first, so that a kill leaves none unseen."""
        self.execute("DELETE FROM toolrail_files WHERE thread_id = ?", str(thread_id))
        super().delete_thread(thread_id)
        self._clear_journal()

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        """Store a checkpoint, unless that would bring a deleted thread back.

        If it ends a turn, drop the checkpoints that the turn no longer needs.
        """
        saved = super().put(config, checkpoint, metadata, new_versions)
        thread, namespace, new = _address(saved)
        parent_id = config["configurable"].get("checkpoint_id")
        parent = written_step(parent_id)
        # Checked after the write, since a deletion could come between a check and the write.
        if parent_id and not self.execute(f"SELECT 1 {_CHECKPOINT}", thread, namespace, parent_id):
            if parent and not parent.is_dropped:
                self._undo_put(thread, namespace, new)
                raise ThreadDeleted("This conversation was deleted while it was being answered.")
            # Another run has finished the turn, and dropped values that this checkpoint shares.
            super().put(config, checkpoint, metadata, checkpoint["channel_versions"])
        step = remember_step(checkpoint, metadata, new_versions, parent_id)
        if namespace == "" and ends_turn(checkpoint, metadata, new_versions):
            with suppress(OSError):  # the answer is stored, and must not be lost for some space
                self._drop_spare_steps(thread, steps_up_to(step))
            step.previous = None
        return saved

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        """Store a task's writes. They go in the background, and may come after the turn's end."""
        super().put_writes(config, writes, task_id, task_path)
        step = written_step(config["configurable"]["checkpoint_id"])
        if step and step.is_dropped:
            self.execute(f"DELETE FROM {self._writes_table} {_AT_ADDRESS}", *_address(config))

    def _undo_put(self, thread: str, namespace: str, checkpoint_id: str) -> None:
        self.execute(f"DELETE {_CHECKPOINT}", thread, namespace, checkpoint_id)
        if not self.get({"configurable": {"thread_id": thread}}):  # its id may be in use again
            self.delete_thread(thread)

    def _drop_spare_steps(self, thread: str, steps: Sequence[Step]) -> None:
        """Delete the spare checkpoints and their writes, and link up the rest."""
        with self._writing() as db:
            spare = spare_steps(steps, self._in_use(db, thread, steps))[:_MOST_VALUES]
            if not spare:
                return
            for step in spare:
                step.is_dropped = True
            ids = [step.id for step in spare]
            for table in ("checkpoints", self._writes_table):
                sql = f"DELETE FROM {table} {_IN_THREAD} AND checkpoint_id IN ({marks(ids)})"
                db.execute(sql, [thread, *ids])
            self._drop_values(db, thread, spare)
            link = f"UPDATE checkpoints SET parent_checkpoint_id = ? {_AT_ADDRESS}"
            parent_id = steps[0].parent_id
            for step in steps:
                if step.is_dropped:
                    continue
                if step.parent_id != parent_id:
                    db.execute(link, [parent_id, thread, "", step.id])
                parent_id = step.id

    def _in_use(self, db: Sql, thread: str, steps: Sequence[Step]) -> set[str]:
        """The steps at which a call has waited for a person, or another run has branched off."""
        own = {step.id for step in steps}
        since_start = f"{_IN_THREAD} AND checkpoint_id >= ?"
        query = (
            f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints {since_start} UNION ALL"
            f" SELECT '', checkpoint_id FROM {self._writes_table} {since_start} AND {IS_INTERRUPT}"
        )
        found = db.execute(query, [thread, steps[0].id, thread, steps[0].id])
        return {step_id for user, step_id in found if user not in own}

    def _drop_values(self, db: Sql, thread: str, dropped: Sequence[Step]) -> None:
        """Delete what only these checkpoints used, in a database that keeps values apart."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def execute(self, sql: str, *values: Any) -> list[Any]:
        """Run a statement, with a ? for each value, and return the first column of its rows."""
        return [row[0] for row in self.rows(sql, *values)]

    @abstractmethod
    def rows(self, sql: str, *values: Any) -> Sequence[Any]:
        """Run a statement, with a ? for each value, and return its rows as tuples."""

    @abstractmethod
    def _writing(self) -> AbstractContextManager[Sql]:
        """A transaction: all of its statements take effect, or none."""

    def _clear_journal(self) -> None:
        """Leave no copy of what was just deleted, where the database lets us see to that."""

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


def _config(thread: str, checkpoint_id: str | None = None) -> RunnableConfig:
    place = {"thread_id": thread, "checkpoint_ns": ""}
    return {"configurable": place | {"checkpoint_id": checkpoint_id} if checkpoint_id else place}


def _question_id(saved: CheckpointTuple) -> str | None:
    for message in reversed(saved.checkpoint["channel_values"].get("messages", [])):
        if message.type == "human":
            return str(message.id)
    return None


def _address(config: RunnableConfig) -> list[str]:
    keys = ("thread_id", "checkpoint_ns", "checkpoint_id")
    return [str(config["configurable"][key]) for key in keys]
