"""One model call across its attempts: the single retry budget. It does no I/O of its own."""

import json
import random
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from langchain_core.messages import AIMessage, BaseMessage

from toolrail.models.errors import ModelError, ModelTimeoutError
from toolrail.models.wire.calls import Json, whole_characters
from toolrail.models.wire.faults import Fault, Stalled
from toolrail.models.wire.reply import Reply
from toolrail.models.wire.request import ToolNames, wire_messages

LONGEST_WAIT = 60  # seconds; a server that asks for more is reported, not waited for
_STREAM_ONLY = re.compile(r"only supports? stream|non-streaming", re.IGNORECASE)


class Exchange:
    """Call `begin`, `feed` and `end` for each attempt, until `message` is set."""

    def __init__(
        self,
        messages: Sequence[BaseMessage],
        params: Json,
        *,
        url: str,
        key: str,
        retries: int,
        starts_thinking: bool,
    ) -> None:
        self.message: AIMessage | None = None
        self.shown = ""
        self._history, self._starts_thinking = messages, starts_thinking
        self._url, self._key, self._retries = url, key, retries
        self._attempts = 0
        self._names = ToolNames(params.pop("tools", None) or [])
        self._payload = params | {"messages": wire_messages(messages, self._names)}
        if not self._names.tools:
            self._payload.pop("tool_choice", None)
            self._payload.pop("parallel_tool_calls", None)
            return
        self._payload["tools"] = self._names.tools
        if isinstance(choice := params.get("tool_choice"), dict) and "function" in choice:
            forced = {"name": self._names.alias(choice["function"]["name"])}
            self._payload["tool_choice"] = choice | {"function": forced}

    def begin(self) -> bytes:
        """Start an attempt, and return the request's body."""
        self._attempts += 1
        self._quiet = bool(self.shown)  # or a retry would show the same words again
        self.reply = Reply(self._names, self._history, self._starts_thinking)
        return json.dumps(self._payload, ensure_ascii=False).encode(errors="replace")

    def feed(self, data: bytes) -> list[str]:
        pieces = self.reply.feed(data)
        if self._quiet:
            return []
        self.shown += "".join(pieces)
        return pieces

    def end(self, fault: Fault | None = None) -> float:
        """Set `message`, or return the seconds to wait before the next attempt, or raise."""
        last = self._attempts > self._retries
        try:
            # What goes wrong after the model has finished does not spoil its reply.
            if fault and self.reply.finish_reason not in ("stop", "tool_calls"):
                raise fault
            self.reply.close()
            message = self.reply.message()
            has_calls = message.tool_calls or message.invalid_tool_calls
            if not (self.reply.finish_reason or has_calls or last):
                raise Fault("dropped the connection")
        except Fault as failure:
            return self._pause(failure, last)
        self.message = message
        return 0

    def _pause(self, fault: Fault, last: bool) -> float:
        if not last and not fault.retry and self._adapt(fault.said):
            return 0
        if last or not fault.retry or (fault.wait or 0) > LONGEST_WAIT:
            raise self._error(fault) from None
        if fault.wait is not None:
            return fault.wait
        return 2.0 ** (self._attempts - 1) * random.uniform(0.25, 0.5)

    def _adapt(self, complaint: str) -> bool:
        """Change how the reply is delivered, if that is what the server refused."""
        if "stream_options" in complaint and self._payload.pop("stream_options", None):
            return True
        if _STREAM_ONLY.search(complaint) and not self._payload["stream"]:
            self._payload |= {"stream": True, "stream_options": {"include_usage": True}}
            return True
        return False

    def _error(self, fault: Fault) -> ModelError:
        host = urlsplit(self._url).netloc.rpartition("@")[2]
        line = f"The endpoint of {self._payload['model']} at {host} {fault.what}."
        if (fault.wait or 0) > LONGEST_WAIT:
            line += f" It asks for a wait of {fault.wait:.0f} s."
        elif self._attempts > 1:
            line += f" Tried {self._attempts} times."
        if not self._key and "API key" in fault.what:
            line += " None was sent: set OPENAI_API_KEY beside OPENAI_BASE_URL, or pass api_key."
        if said := _without_key(" ".join(whole_characters(fault.said).split()), self._key):
            line += f" Detail: {''.join(filter(str.isprintable, said[:300]))}"
        return (ModelTimeoutError if isinstance(fault, Stalled) else ModelError)(line)


def _without_key(text: str, key: str) -> str:
    """Servers echo a wrong key whole, shortened, or with its middle starred."""
    if len(key) >= 4:
        text = text.replace(key, "[key]")
    parts = {key[i : i + 8] for i in range(len(key) - 7)}

    def hide(word: re.Match[str]) -> str:
        secret = word[0] == key or "**" in word[0] or any(part in word[0] for part in parts)
        return "[key]" if secret else word[0]

    return re.sub(r"[A-Za-z0-9_*-]+", hide, text)
