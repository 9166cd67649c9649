"""Finding the calls that a model wrote as text, in its own markup, where no server parsed them."""

import json
import re
from itertools import islice
from typing import Any

from toolrail.models.repair.calls import (
    FENCE,
    UNNAMED,
    Draft,
    Json,
    Schemas,
    offered_name,
    read_bare,
    read_call_style,
)
from toolrail.models.repair.literals import CUT_OFF, Reader, put
from toolrail.models.repair.thinking import MAX_TAGS, in_code, starts_sentence

_OWNER = r"(?:[|｜]+DSML[|｜]+ ?|minimax:|seed:)?"
_WRAPPER = (
    rf"</?{_OWNER}(?:tool_?calls?|function_calls?|tool_use)>|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|<[|｜]tool[_▁]calls?(?:_section)?(?:[_▁](?:begin|end|start))?[|｜]>"
)
OPENER = re.compile(rf"(?!</)(?:{_WRAPPER})|<function=|<{_OWNER}invoke name=", re.IGNORECASE)
_BETWEEN = re.compile(rf"(?:\s|```|{_WRAPPER}|<\|eo[mt]_id\|>)*", re.IGNORECASE)
_UNREADABLE = re.compile(rf"\s*|\r?\n.*|.*(?:{_WRAPPER})\s*", re.IGNORECASE | re.DOTALL)
_NEXT_WRAPPER = re.compile(rf"{_WRAPPER}|\Z", re.IGNORECASE)

# Qwen's <function=name><parameter=key>, and <invoke name=><parameter name=> of DeepSeek and others.
_ELEMENT = re.compile(rf"<{_OWNER}(?:function|invoke)(?:=| name=)\"?([^\">]+)\"?>")
_ELEMENT_END = re.compile(rf"\s*</{_OWNER}(?:function|invoke|tool_call)>")
_PARAMETER = re.compile(
    rf"\s*<{_OWNER}parameter(?:=| name=)\"?([^\">]+)[^>]*>\n?(.*?)\n?</{_OWNER}parameter>"
    r"|\s*<arg_key>([^<]*)</arg_key>\s*<arg_value>(.*?)</arg_value>",  # GLM
    re.DOTALL,
)
# A bare name, then its arguments: DeepSeek, Kimi, Mistral, GLM.
_NAME = re.compile(
    r"(?:function<[|｜]tool[_▁]sep[|｜]>)?([\w.:-]+)\s*"
    r"(?:<[|｜]tool[_▁](?:sep|call_argument_begin)[|｜]>|(?:\[CALL_ID\]\w+)?\[ARGS\]"
    r"|(?=[{(]|```|<arg_key>|</tool_call>|\Z))"
)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
_NAME_IN_JSON = re.compile(rf"[\"'“](?:{'|'.join(_NAME_KEYS)})[\"'”]\s*[:：]\s*[\"'“]([^\"'”]+)")
_CALL_SHAPED = re.compile(
    rf"\[?\s*\{{.{{0,200}}?\b(?:{'|'.join(_ARGUMENT_KEYS)})\W?\s*[:：]", re.DOTALL
)


def split_calls(text: str, schemas: Schemas) -> tuple[str, list[Draft]]:
    """The prose before any calls, and the calls. Markup that is only shown stays prose."""
    drafts = _whole_reply(text, schemas)
    if drafts:
        return "", drafts
    for opener in islice(OPENER.finditer(text), MAX_TAGS):
        before = text[: opener.start()]
        if FENCE.fullmatch(before.rstrip()) and "```" in before:
            before = ""
        if in_code(before):
            continue
        reader = Reader(text, opener.start())
        drafts = _tagged(reader, schemas)
        after = text[reader.position :].strip()
        if not drafts and _UNREADABLE.fullmatch(text, opener.end()) and starts_sentence(before):
            drafts, after = [Draft(UNNAMED, after, problem="it is empty or unreadable")], ""
        offered = all(offered_name(draft.name, schemas) in schemas for draft in drafts)
        is_at_an_end = not before.strip() or not after
        if drafts and (is_at_an_end or (starts_sentence(before) and offered)):
            return before.strip(), drafts
    return text, []


def _whole_reply(text: str, schemas: Schemas) -> list[Draft]:
    """The calls in a reply that is only JSON. Without tags, each must name an offered tool."""
    reader = Reader(text)
    reader.match(FENCE)
    drafts: list[Draft] = []
    while reader.peek() in ("{", "["):
        found = json_calls(reader)
        if not found or any(offered_name(draft.name, schemas) not in schemas for draft in found):
            return []
        if found[0].problem and not _CALL_SHAPED.match(str(found[0].arguments)):
            return []
        drafts += found
        reader.take(",;")
    return [] if text[reader.position :].strip("` \r\n") else drafts


def _tagged(reader: Reader, schemas: Schemas) -> list[Draft]:
    """Read the calls that follow an opening tag, up to the first text that is no call."""
    drafts: list[Draft] = []
    while True:
        between = reader.match(_BETWEEN)
        element = reader.match(_ELEMENT)
        if element:
            drafts.append(_named(element[1], reader, schemas))
            continue
        has_own_tag = between and OPENER.search(between[0])
        following = reader.peek()
        if drafts and not has_own_tag and following != "{":
            return drafts
        is_fenced_json = reader.text.startswith("json\n", reader.position)
        if is_fenced_json:
            reader.position += len("json")
        if is_fenced_json or following in ("{", "["):
            start = reader.position
            found = json_calls(reader)
            drafts += found or [Draft("", reader.text[start : reader.position])]
            continue
        name = reader.match(_NAME)
        if not name:
            return drafts
        drafts.append(_named(name[1], reader, schemas))


def json_calls(reader: Reader) -> list[Draft]:
    """Calls written as {"name": ..., "arguments": ...}, or as a list of those."""
    start = reader.position
    try:
        value = reader.value()
    except ValueError as problem:
        raw = _skip_broken(reader, start)
        name = _NAME_IN_JSON.search(raw)
        return [Draft(name[1] if name else UNNAMED, raw, problem=str(problem))]
    if isinstance(value, dict) and "tool_calls" in value:
        value = value["tool_calls"]
    items = value if isinstance(value, list) else [value]
    drafts = []
    for item in items:
        draft = _json_call(item)
        if draft is None:  # then the list is data
            return []
        drafts.append(draft)
    return drafts


def _json_call(value: Any) -> Draft | None:
    """The call that a JSON value is. None if it has no name, or a key that calls do not have."""
    for wrapper in ("function", "function_call", "tool_call"):
        if isinstance(value, dict) and isinstance(value.get(wrapper), dict):
            value = value[wrapper]
    if not isinstance(value, dict) or set(value) - {*_NAME_KEYS, *_ARGUMENT_KEYS, "id", "type"}:
        return None
    name = _first_given(value, _NAME_KEYS)
    arguments = _first_given(value, _ARGUMENT_KEYS, default="")
    if not isinstance(name, str):
        return None
    return Draft(name, arguments if isinstance(arguments, str | dict) else json.dumps(arguments))


def _first_given(value: Json, keys: tuple[str, ...], default: Any = None) -> Any:
    for key in keys:
        if key in value:
            return value[key]
    return default


def _named(name: str, reader: Reader, schemas: Schemas) -> Draft:
    """The call whose arguments follow its name, as JSON, in brackets, or as elements."""
    schema, start = schemas.get(offered_name(name, schemas), {}), reader.position
    try:
        reader.match(FENCE)
        if reader.take("("):
            return Draft(name, read_call_style(reader, schema))
        if reader.peek() == "{":
            arguments: Json = reader.value()
            reader.match(_ELEMENT_END)
            return Draft(name, arguments)
        arguments = {}
        while parameter := reader.match(_PARAMETER):
            key, value = (part for part in parameter.groups() if part is not None)
            put(arguments, key, read_bare(value, schema.get("properties", {}).get(key, {})))
        if not reader.match(_ELEMENT_END):  # more parameters may have been on their way
            raise ValueError(CUT_OFF)
        return Draft(name, arguments)
    except ValueError as problem:
        return Draft(name, _skip_broken(reader, start), problem=str(problem))


def _skip_broken(reader: Reader, start: int) -> str:
    """Move on to the next tag after an unreadable call, and return the text that was passed."""
    end = _NEXT_WRAPPER.search(reader.text, start + 1)
    reader.position = max(end.start() if end else len(reader.text), start)
    return reader.text[start : reader.position].strip()
