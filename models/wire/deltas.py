"""Putting streamed calls and reasoning back together, however their parts are numbered."""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from toolrail.models.repair.calls import Draft, Json, Schemas, read_arguments
from toolrail.text import whole_characters


@dataclass
class _Call:
    index: Any
    id: str | None
    name: str = ""
    parts: list[str] = field(default_factory=list)
    extra: Any = None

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
        extra = delta.get("extra_content")
        if not (name or call_id or arguments or (extra and self._calls)):
            return
        call = self._continued(delta.get("index"), call_id, name)
        if call is None:
            call = _Call(delta.get("index"), call_id)
            self._calls.append(call)
        call.id, call.extra = call.id or call_id, extra or call.extra
        call.name = name if name.startswith(call.name) else call.name + name
        if arguments not in (None, ""):
            call.parts.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def drafts(self, cut: bool) -> list[Draft]:
        return [Draft(c.name, c.arguments(cut), c.id, extra=c.extra) for c in self._calls]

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


def join_reasoning(parts: list[Any]) -> Any:
    """A reasoning field, from its deltas. OpenRouter's blocks are signed whole, so are merged."""
    if all(isinstance(part, str) for part in parts):
        return whole_characters("".join(parts))
    pieces: list[Any] = []
    for part in parts:
        if isinstance(part, list):
            pieces += part
    return _merge_blocks(pieces) if len(parts) > 1 else pieces


def _merge_blocks(pieces: list[Any]) -> list[Any]:
    """Join the pieces that have one type and index. A signature closes its block."""
    blocks: list[Any] = []
    unsigned: dict[tuple[str, str], Json] = {}
    for piece in pieces:
        kind = piece.get("type") if isinstance(piece, dict) else None
        if kind not in ("reasoning.text", "reasoning.summary"):
            blocks.append(piece)
            continue
        key = (kind, str(piece.get("index")))
        if key not in unsigned:
            unsigned[key] = {}
            blocks.append(unsigned[key])
        block = unsigned[key]
        text_field = kind.removeprefix("reasoning.")
        text = f"{block.get(text_field, '')}{piece.get(text_field) or ''}"
        block.update({name: value for name, value in piece.items() if value not in (None, "")})
        block[text_field] = text
        if piece.get("signature"):
            del unsigned[key]
    return blocks
