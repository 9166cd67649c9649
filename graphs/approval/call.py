"""What stands between a model's call and its tool: a person's approval, then a claim."""

import asyncio
import json
import threading
import uuid
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime

from toolrail.graphs import private_api
from toolrail.graphs.approval import interrupt
from toolrail.graphs.approval.account import NOT_RUN, Decided, edit_notice, not_run, record_of
from toolrail.graphs.approval.interrupt import Decision, decided_args, pauses
from toolrail.graphs.approval.once import CallLock
from toolrail.graphs.approval.outgoing import private_text_in
from toolrail.graphs.outcomes import (
    AsyncExecute,
    Execute,
    Result,
    failure,
    interrupted,
    is_storable,
    messages_in,
)
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import caller, thread
from toolrail.graphs.threads.ledger import Ledger, LedgerEntry, address
from toolrail.graphs.workers import in_thread, to_the_end
from toolrail.models.metadata import metadata
from toolrail.tools.effects import only_reads

Request = ToolCallRequest


def with_approval(request: Request, run: Execute, seconds: float, log: RunLog | None) -> Result:
    """Run a call, once a person has agreed if it needs that, and unless it has run already."""
    if not _is_guarded(request):
        return run(request)
    approval = Approval(request, log)
    try:
        return approval.close(approval.open(seconds) or run(approval.enter()))
    except BaseException as error:
        approval.abandon(error)
        raise


async def awith_approval(
    request: Request, run: AsyncExecute, seconds: float, log: RunLog | None
) -> Result:
    if not _is_guarded(request):
        return await run(request)
    approval = Approval(request, log, asyncio.get_running_loop())
    try:
        result = await in_thread(approval.open, seconds) or await run(approval.enter())
        return await in_thread(approval.close, result)
    except (Exception, asyncio.CancelledError, KeyboardInterrupt) as error:
        await to_the_end(approval.abandon, error)
        raise


def _is_guarded(request: Request) -> bool:
    """Whether a call may need approval or a claim. Most need neither, and are spared the cost."""
    marks = (request.tool and request.tool.metadata) or {}
    if marks.get("needs_approval") or marks.get("sends_outside") or _is_unsure_action(request):
        return True
    return bool(request.tool and not marks.get("idempotent") and private_api.running_checkpointer())


def _is_unsure_action(request: Request) -> bool:
    """Whether a small model chose a call that may change something.

    Asked what it would cost to cancel an order, such a model often cancels it.
    """
    reply = _latest_reply(request.state["messages"])
    is_small = reply is not None and metadata(reply).get("small_model")
    return bool(is_small and request.tool and not only_reads(request.tool))


def _latest_reply(messages: list[AnyMessage]) -> AnyMessage | None:
    for message in reversed(messages):
        if message.type == "ai":
            return message
    return None


def reply_key(thread_id: str | None, state: dict[str, Any]) -> uuid.UUID:
    """A key for the model's latest reply, which is the same in every process that resumes it.

    Models reuse call ids, so none is used.
    """
    reply = _latest_reply(state["messages"])
    reply_id = reply.id if reply else None
    return uuid.uuid5(uuid.NAMESPACE_OID, ascii([thread_id, state["turn"]["started"], reply_id]))


def key_in_reply(reply: uuid.UUID, call_id: str | None, name: str, args: dict[str, Any]) -> str:
    return str(uuid.uuid5(reply, json.dumps([call_id, name, args], sort_keys=True, default=str)))


def call_key(request: Request) -> str:
    call = request.tool_call
    return key_in_reply(reply_key(thread(), request.state), call["id"], call["name"], call["args"])


class Approval:
    """One call's way in. Its methods block, so an async run calls them in a thread, with `loop`."""

    def __init__(
        self, request: Request, log: RunLog | None, loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        assert request.tool
        self._request, self._call, self._tool = request, request.tool_call, request.tool
        self._log, self._marks = log, request.tool.metadata or {}
        self._key, self._turn = call_key(request), request.state["turn"]
        self._ledger: Ledger | None = None
        self._claim: CallLock | None = None
        self._asked = self._closed = False
        self._lock = threading.Lock()  # a cancelled run abandons one that is still opening
        self.decided: Decided | None = None
        self._entered = False  # the caller has started the tool
        runtime = get_runtime()
        saver, run = private_api.running_checkpointer(), runtime.execution_info
        if saver and run:
            namespace = run.checkpoint_ns.rpartition("|")[0]  # the last part is the task's own
            checkpoint = address(run.thread_id, namespace, run.checkpoint_id)
            self._ledger = Ledger(saver, checkpoint, reply_key(thread(), request.state), loop)
            self._task = run.task_id
            self._claim = CallLock(self._ledger, self._key, runtime.control)

    def open(self, seconds: float) -> Result | None:
        """None if the call may run now. Otherwise this pauses, or gives the call's result."""
        with self._lock:
            return None if self._closed else self._open(seconds)

    def enter(self) -> Request:
        """The call as it is to run, with the approver's edits."""
        self._entered = True
        args = self.decided["args"] if self.decided else self._call["args"]
        return self._request.override(tool_call={**self._call, "args": args})

    def close(self, result: Result) -> Result:
        """Note the decision on the result, and store that for any later attempt."""
        if self.decided:
            self._note_on(messages_in(result), self.decided)
        if self._claim and self._claim.is_held:
            self._claim.finish(result if is_storable(result) else None)
        elif self._claim:
            self._claim.release()
        return result

    def abandon(self, error: BaseException) -> None:
        """Clean up after an error or a pause. A call that has begun and broke off stays claimed."""
        with self._lock:
            self._closed = True
            if self._asked and not (self._entered and pauses(error)):
                private_api.forget_answers()
            if self._claim and self._entered and not pauses(error):
                self._claim.leave()
            elif self._claim:
                self._claim.release()

    def _note_on(self, messages: list[ToolMessage], decided: Decided) -> None:
        """Record the decision on the call's result, and tell the model of an edit.

        `notice_length` says where the tool's own text starts, after our words on an edit.
        """
        if not messages:
            return
        notes = metadata(messages[0])
        notes["decided"] = notes.get("decided", {}) | decided
        notes["decided"] |= interrupt.defaults(self._tool, decided["args"])
        if decided["decision"] != "edit":
            return
        notes["edited_args"] = decided["args"]
        if self._entered:
            notice = edit_notice(decided, self._turn)
            notes["decided"]["notice_length"] = len(notice)
            for message in messages:
                message.content = notice + message.text

    def _open(self, seconds: float) -> Result | None:
        """Ask a person if there is a reason to, and claim the call unless it is safe to repeat."""
        was_asked, cut_short = self._earlier_question()
        if was_asked and cut_short:  # under toolrail 0.1, which stored the answer and no claim
            return interrupted(self._call)
        needed = interrupt.needs_approval(self._tool, self._call["args"])
        reason = self._private_text()
        if not reason and _is_unsure_action(self._request):
            reason = "A small model chose this call, and its tool may change something."
        if needed and isinstance(needed, str):
            reason = f"{reason} {needed}" if reason else needed
        # A function may say otherwise on a resume, and the person's "reject" must still count.
        if was_asked or reason or needed:
            return self._ask(reason, seconds)
        if self._marks.get("idempotent"):
            return None
        return self._take_claim(None, seconds)

    def _ask(self, reason: str | None, seconds: float) -> Result | None:
        """Pause for a decision, and on the resume act on it."""
        if not private_api.can_pause():
            text = "Not run: it needs approval, and nobody can be asked."
            return failure(self._call, "rejected", f"{text} {reason or ''}".strip())
        try:
            decision = interrupt.ask(self._tool, self._call, reason)
        except GraphInterrupt:
            earlier = self._claim and self._claim.earlier()
            if earlier and not self._may_repeat(earlier, earlier["decision"]):
                return self._outcome(earlier)
            raise
        self._asked = True
        settled = self._take_claim(decision, seconds)
        if settled:
            return settled
        self.decided = record_of(self._call, decision, caller(), self._turn)
        if self._log:
            self._log.record_decision(self._key, self.decided | {"thread": thread()})
        if decision["type"] in NOT_RUN:
            return not_run(self._call, self.decided, self._turn)
        return None

    def _take_claim(self, decision: Decision | None, seconds: float) -> Result | None:
        """None if the call is this run's now. Otherwise, what came of an earlier attempt."""
        if not self._claim:
            return None
        facts: LedgerEntry = {"decision": decision, "caller": caller()}
        facts["idempotent"] = bool(self._marks.get("idempotent"))
        earlier = self._claim.take(seconds, facts)
        if earlier and self._may_repeat(earlier, decision):
            earlier = self._claim.take(seconds, facts, after=earlier)
        return self._outcome(earlier) if earlier else None

    def _private_text(self) -> str | None:
        """A reason to ask, if the call would send text from the documents outside."""
        if not self._marks.get("sends_outside"):
            return None
        messages, tools = self._request.state["messages"], self._request.runtime.tools
        text = private_text_in(self._call["args"], messages, tools)
        return text and f'It would send text from your documents outside: "{text}".'

    def _earlier_question(self) -> tuple[bool, bool]:
        """Whether this call has paused for approval, and whether it was cut short after that."""
        if not (self._ledger and self._marks.get("needs_approval")):
            return False, False
        question, cut_short = private_api.last_question(self._ledger.task_writes(self._task))
        return interrupt.is_about(self._call, question), cut_short

    def _may_repeat(self, earlier: LedgerEntry, decision: Decision | None) -> bool:
        """Whether to run again after an attempt that left no result.

        Only the very same call of an idempotent tool may, and only if nobody has rejected it.
        """
        decisions = [earlier["decision"], decision]
        first, second = (decided_args(self._call, decision) for decision in decisions)
        rejected = any(decision and decision["type"] in NOT_RUN for decision in decisions)
        safe = self._marks.get("idempotent")
        return bool(safe and first == second and not rejected and not earlier.get("result"))

    def _outcome(self, earlier: LedgerEntry) -> Result:
        """The result of an earlier attempt. Its decision stands, whatever the answer is now."""
        if earlier["decision"]:
            self.decided = record_of(self._call, earlier["decision"], earlier["caller"], self._turn)
        result = earlier.get("result")
        if result:
            return result  # type: ignore[no-any-return]
        if self.decided and self.decided["decision"] in NOT_RUN:
            return not_run(self._call, self.decided, self._turn)
        return interrupted(self._call)
