"""Putting streamed calls back together, however a provider numbers and repeats their parts."""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from toolrail.models.wire.calls import Draft, Json, Schemas, read_arguments


@dataclass
class _Call:
    index: Any
    id: str | None
    name: str = ""
    parts: list[str] = field(default_factory=list)

    def arguments(self, cut: bool = False) -> str:
        # Some servers resend everything so far. In a cut reply that look may be nesting instead.
        cumulative = not cut and all(b.startswith(a) for a, b in pairwise(self.parts))
        return "".join(self.parts[-1:] if cumulative else self.parts)

    def is_whole(self) -> bool:
        try:
            return bool(read_arguments(self.arguments()))
        except ValueError:
            return False


class CallDeltas:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._calls: list[_Call] = []

    def add(self, delta: Json) -> None:
        function = delta.get("function") or delta
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        call_id = str(delta["id"]) if delta.get("id") else None
        if not (name or call_id or arguments):
            return
        call = self._continued(delta.get("index"), call_id, name)
        if call is None:
            self._calls.append(call := _Call(delta.get("index"), call_id))
        call.id = call.id or call_id
        call.name = name if name.startswith(call.name) else call.name + name
        if arguments not in (None, ""):
            call.parts.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def drafts(self, cut: bool) -> list[Draft]:
        return [Draft(call.name, call.arguments(cut), call.id) for call in self._calls]

    def _continued(self, index: Any, call_id: str | None, name: str) -> _Call | None:
        """The call that a delta adds to, or None if it starts one."""
        same_index = [call for call in self._calls if index is None or call.index == index]
        if not same_index:  # a new index, though some servers count fragments and not calls
            fragment = self._calls and not name and not call_id and not self._calls[-1].is_whole()
            return self._calls[-1] if fragment else None
        same_id = [call for call in same_index if call_id and call.id == call_id]
        call = (same_id or same_index)[-1]
        if not name or not call.name:
            return call
        if name != call.name:  # another tool, unless the name itself comes in pieces
            return None if call.parts or call.name in self._schemas else call
        return None if call_id and not same_id and call.is_whole() else call
