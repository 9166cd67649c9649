"""One approver at a time: a run claims a paused checkpoint before it answers the calls there.

The claims on the calls alone would run none twice. But two answers could share the calls out
between them, or a slow one could report the other's outcome as its own.
"""

import asyncio
import threading
import uuid
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from toolrail.graphs.claims import Claim
from toolrail.graphs.threads.ledger import Ledger


class Answering:
    """Its methods block, so an async run calls them in a thread, with `loop`."""

    def __init__(
        self,
        saver: BaseCheckpointSaver[Any],
        paused: RunnableConfig,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        name = uuid.uuid5(uuid.NAMESPACE_OID, paused["configurable"]["checkpoint_id"])
        self._claim = Claim(Ledger(saver, paused, name, loop), "answer", run=self)
        self._ended = False
        self._lock = threading.Lock()  # a cancelled run ends while it is still beginning

    def begin(self, seconds: float) -> None:
        """Raises `NotPending` if another run is answering. One that has died is no obstacle."""
        with self._lock:
            dead = None
            while not (self._ended or self._claim.is_held):
                dead = self._claim.take(seconds, {"decision": None}, after=dead)

    def end(self) -> None:
        with self._lock:
            self._ended = True
            self._claim.release()
