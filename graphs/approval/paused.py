"""What has become of the calls at a checkpoint. It reads the store, and runs nothing."""

from typing import Any, NamedTuple

from langchain_core.messages import ToolMessage
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from toolrail.graphs import private_api
from toolrail.graphs.approval.call import key_in_reply, reply_key
from toolrail.graphs.approval.once import attempts_in, last_attempt
from toolrail.graphs.outcomes import messages_in
from toolrail.graphs.threads.ledger import Ledger, LedgerEntry


class PausedCall(NamedTuple):
    """A call that has asked something, and has no result."""

    id: str  # of its interrupt
    question: Any
    attempt: LedgerEntry | None = None  # the claim, if a decision has let it go on
    cut_short: bool = False  # it was answered and then broke off, so it may have run with no claim

    @property
    def needs_approval(self) -> bool:
        """Otherwise the question is a tool's own `interrupt()`."""
        return isinstance(self.question, dict) and self.question.get("type") == "tool_approval"

    @property
    def is_waiting(self) -> bool:
        """Whether an approval would start it. One that is safe to repeat may have begun before."""
        if not self.needs_approval:
            return False
        if not self.attempt:
            return not self.cut_short
        may_repeat = self.attempt.get("idempotent") and "result" not in self.attempt
        return bool(may_repeat and self.attempt["decision"])


def paused_calls(
    store: BaseCheckpointSaver[Any], saved: CheckpointTuple
) -> tuple[list[PausedCall], list[ToolMessage]]:
    """The paused calls, and the results that join the state only once all calls have one."""
    tasks: dict[str, dict[str, Any]] = {}
    for task, channel, value in saved.pending_writes or []:
        tasks.setdefault(task, {})[channel] = value
    paused, results = [], []
    for writes in tasks.values():
        finished = messages_in(writes.get("messages"))
        raised = writes.get("__interrupt__")
        if finished:
            results += finished
        elif raised:
            call = PausedCall(raised[-1].id, raised[-1].value)
            attempt = _attempt(store, saved, call.question) if call.needs_approval else None
            stored = messages_in(attempt.get("result")) if attempt else []
            if stored:
                results += stored
            else:
                _, cut_short = private_api.last_question(writes)
                paused.append(call._replace(attempt=attempt, cut_short=cut_short))
    return paused, results


def claim_place(
    store: BaseCheckpointSaver[Any], saved: CheckpointTuple, question: Any
) -> tuple[Ledger, str]:
    """The ledger that holds the claims on the call that a question is about, and its key there."""
    thread = str(saved.config["configurable"]["thread_id"])
    reply = reply_key(thread, saved.checkpoint["channel_values"])
    key = key_in_reply(reply, question["tool_call_id"], question["name"], question["args"])
    return Ledger(store, saved.config, reply, None), key


def _attempt(
    store: BaseCheckpointSaver[Any], saved: CheckpointTuple, question: Any
) -> LedgerEntry | None:
    ledger, key = claim_place(store, saved, question)
    return last_attempt(attempts_in(ledger), key)
