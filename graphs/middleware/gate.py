"""What stands between a model's call and its tool: a person's approval, then a claim."""

import asyncio
import json
import threading
import uuid
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime

from toolrail.graphs.claims import Claim
from toolrail.graphs.middleware.approval import (
    Decision,
    ask,
    decided_args,
    is_about,
    needs_approval,
    rejection,
)
from toolrail.graphs.middleware.outgoing import private_text_in
from toolrail.graphs.middleware.private_api import (
    can_pause,
    forget_answers,
    last_question,
    running_checkpointer,
)
from toolrail.graphs.middleware.results import Result, failure, is_storable
from toolrail.graphs.middleware.run_record import caller, thread
from toolrail.graphs.middleware.timed_tool import pauses
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.threads.ledger import Entry, Ledger, address

Decided = dict[str, Any] | None  # a decision, and who made it
_UNKNOWN = (
    "This call was interrupted after it had started, and was not run again. Its outcome is unknown:"
    " it may or may not have taken effect. Do not repeat it unless the user asks."
)


def is_guarded(tool: BaseTool) -> bool:
    """Whether a call has anything to pass. Most have not, and are spared the gate's cost."""
    marks = tool.metadata or {}
    if marks.get("needs_approval") or marks.get("sends_outside"):
        return True
    return not marks.get("idempotent") and running_checkpointer() is not None


def reply_key(request: ToolCallRequest) -> uuid.UUID:
    """The same in every process that resumes this reply. Models reuse call ids, so none is used."""
    turn, messages = request.state["turn"], request.state["messages"]
    reply = next((message.id for message in reversed(messages) if message.type == "ai"), None)
    return uuid.uuid5(uuid.NAMESPACE_OID, ascii([thread(), turn["started"], reply]))


def call_key(request: ToolCallRequest) -> str:
    call = request.tool_call
    made = json.dumps([call["id"], call["name"], call["args"]], sort_keys=True, default=str)
    return str(uuid.uuid5(reply_key(request), made))


class Gate:
    """One call's way in. Its methods block, so an async run calls them in a thread, with `loop`."""

    def __init__(
        self,
        request: ToolCallRequest,
        tool: BaseTool,
        log: RunLog | None,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        self._request, self._call, self._tool, self._log = request, request.tool_call, tool, log
        self._key = call_key(request)
        self._ledger: Ledger | None = None
        self._claim: Claim | None = None
        self._asked = self._closed = False
        self._lock = threading.Lock()  # a cancelled run abandons a gate that is still opening
        self.decided: Decided = None
        self.entered = False  # the caller has started the tool
        runtime = get_runtime()
        if (saver := running_checkpointer()) and (run := runtime.execution_info):
            namespace = run.checkpoint_ns.rpartition("|")[0]  # the last part is the task's own
            checkpoint = address(run.thread_id, namespace, run.checkpoint_id)
            self._ledger = Ledger(saver, checkpoint, reply_key(request), loop)
            self._task = run.task_id
            self._claim = Claim(self._ledger, self._key, runtime.control)

    def open(self, seconds: float) -> Result | None:
        """None if the call may run now. Otherwise this pauses, or gives the call's result."""
        with self._lock:
            return None if self._closed else self._open(seconds)

    def close(self, result: Result) -> None:
        if self._claim and self._claim.is_held:
            self._claim.finish(result if is_storable(result) else None)
        elif self._claim:
            self._claim.release()

    def abandon(self, error: BaseException) -> None:
        with self._lock:
            self._closed = True
            if self._asked and not (self.entered and pauses(error)):
                forget_answers()
            if self._claim and self.entered and not pauses(error):
                self._claim.leave()
            elif self._claim:
                self._claim.release()

    def _open(self, seconds: float) -> Result | None:
        decision = None
        was_asked, cut_short = self._earlier_question()
        if was_asked and cut_short:  # under toolrail 0.1, which stored the answer and no claim
            return failure(self._call, "interrupted", _UNKNOWN)
        reason = self._private_text()
        # A function may say otherwise on a resume, and the person's "reject" must still count.
        if was_asked or reason or needs_approval(self._tool, self._call["args"]):
            if not can_pause():
                text = "Not run: it needs approval, and nobody can be asked."
                return failure(self._call, "rejected", f"{text} {reason or ''}".strip())
            try:
                decision = ask(self._tool, self._call, reason)
            except GraphInterrupt:
                earlier = self._claim and self._claim.earlier()
                if earlier and not self._may_repeat(earlier, earlier["decision"]):
                    return self._outcome(earlier)
                raise
            self._asked = True
        elif (self._tool.metadata or {}).get("idempotent"):
            return None
        if self._claim:
            facts = {"decision": decision, "caller": caller()}
            earlier = self._claim.take(seconds, facts)
            if earlier and self._may_repeat(earlier, decision):
                earlier = self._claim.take(seconds, facts, after=earlier)
            if earlier:
                return self._outcome(earlier)
        if decision:
            self._note(decision, caller())
            if self._log and self.decided:
                self._log.record_decision(self._key, self.decided | {"thread": thread()})
            if decision["type"] == "reject":
                return rejection(self._call, decision)
        return None

    def _private_text(self) -> str | None:
        if not (self._tool.metadata or {}).get("sends_outside"):
            return None
        messages, tools = self._request.state["messages"], self._request.runtime.tools
        text = private_text_in(self._call["args"], messages, tools)
        return text and f'It would send text from your documents outside: "{text}".'

    def _earlier_question(self) -> tuple[bool, bool]:
        """Whether this call has paused for approval, and whether it was cut short after that."""
        if not (self._ledger and (self._tool.metadata or {}).get("needs_approval")):
            return False, False
        question, cut_short = last_question(self._ledger.task_writes(self._task))
        return is_about(self._call, question), cut_short

    def _may_repeat(self, earlier: Entry, decision: Decision | None) -> bool:
        """Only the very same call is safe to repeat."""
        decisions = [earlier["decision"], decision]
        first, second = (decided_args(self._call, decision) for decision in decisions)
        rejected = any(decision and decision["type"] == "reject" for decision in decisions)
        safe = (self._tool.metadata or {}).get("idempotent")
        return bool(safe and first == second and not rejected and not earlier.get("result"))

    def _outcome(self, earlier: Entry) -> Result:
        """The first decision stands, whatever the answer is now."""
        if decision := earlier["decision"]:
            self._note(decision, earlier["caller"])
        if result := earlier.get("result"):
            return result  # type: ignore[no-any-return]
        if decision and decision["type"] == "reject":
            return rejection(self._call, decision)
        return failure(self._call, "interrupted", _UNKNOWN)

    def _note(self, decision: Decision, by: str | None) -> None:
        self.decided = {
            "tool": self._call["name"],
            "args": decided_args(self._call, decision),
            "decision": decision["type"],
            "message": decision.get("message"),
            "caller": by,
        }
