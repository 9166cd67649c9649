"""Reading a Thought / Action / Final Answer reply. It is parsed, never evaluated."""

import re
from dataclasses import dataclass, field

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
from toolrail.models.repair.literals import CUT_OFF, Reader
from toolrail.models.repair.text_calls import json_calls, split_calls

_NAMES = (
    r"(?:(?P<input>action[ _]?input|(?:行动|动作|操作|工具)(?:输入|参数))"
    r"|(?P<action>action|行动|动作|操作)"
    r"|(?P<thought>thought|思考|想法|思路)"
    r"|(?P<observation>observation|观察结果|观察|观测)"
    r"|(?P<final>final[ _]?answer|最终(?:答案|回答|回复|答复))"
    r"|(?P<answer>answer|答案|回答))"
)
_START = rf"(?P<bold>\*\*|__)?[【\[]?{_NAMES} ?\d*(?:\*\*|__)?"
_COLON = r"(?:[】\]][:：]?| ?[:：])(?(bold)(?:\*\*|__)?)[ \t]*"
_HEADING = r"(?(final)(?=\r?\n)|(?!))"  # Final Answer alone on its line needs no colon
LABEL = re.compile(rf"(?im)^[ \t>#-]{{0,8}}(?:\d+[.)] ?)?{_START}(?:{_COLON}|{_HEADING})")
_INLINE_LABEL = re.compile(rf"(?i)(?<![A-Za-z]){_START}{_COLON}")
_BLOCK = re.compile(r"\s*```(?:\w*\r?\n)?")
_TOOL = re.compile(r"[\s`*\"'“\[]*([\w.-]+)[`*\"'”\]]*")
_NO_ACTION = re.compile(r"(?:none|null|n/a|no action.*|无|不需要.*)?[.。]?", re.IGNORECASE)
_FINISH = re.compile(r"\s*(?:finish|final[ _]answer)\b[ :：]*", re.IGNORECASE)
_AFTER_CALL = re.compile(r"[ \t`*.。;；]*(?:#.*)?(?:\r?\n|\Z)")
_HOW = 'write "Action: tool(name=value)" to use a tool, or "Final Answer: ..." to answer'


@dataclass
class ReactStep:
    thought: str = ""
    answer: str = ""
    drafts: list[Draft] = field(default_factory=list)


def read_step(text: str, schemas: Schemas, cut: bool = False) -> ReactStep:
    """Whichever comes first, the actions or the answer. What follows an action is invented."""
    labelled = starts_with_label(text)
    for pattern in (LABEL, _INLINE_LABEL) if labelled else (LABEL,):
        for label in pattern.finditer(text):
            is_final = label["final"] or (label["answer"] and labelled)
            answer = text[label.end() :].strip() if is_final else ""
            if answer:
                if text.count("```", 0, label.start()) % 2:  # the whole reply is fenced
                    answer = answer.removesuffix("```").rstrip()
                return ReactStep(_thought(text[: label.start()]), answer)
            step = _act(text, label, schemas, cut, labelled) if label["action"] else None
            if step:
                step.thought = _thought(text[: label.start()])
                return step
    prose, drafts = split_calls(text, schemas) if schemas else (text, [])
    if drafts:
        return ReactStep(_thought(prose), drafts=drafts)
    if not labelled:
        return ReactStep(answer=text.strip())
    if not schemas:  # there is nothing to do but answer, so the thought is the answer
        return ReactStep(answer=_thought(text))
    return ReactStep(
        _thought(text), drafts=[Draft(UNNAMED, "", problem=f"there is no action; {_HOW}")]
    )


def starts_with_label(text: str) -> bool:
    return bool(LABEL.match(re.sub(r"\A\s*(?:```\w*\s*)?", "", text)))


def _thought(text: str) -> str:
    return LABEL.sub("", text).strip().strip("`").strip()


def _act(
    text: str, label: re.Match[str], schemas: Schemas, cut: bool, sure: bool
) -> ReactStep | None:
    """The step that starts at an Action label. Unless `sure`, it may be a line of an answer."""
    body, given = _until_label(text, label.end()), _input_label(text, label.end())
    if _NO_ACTION.fullmatch(body.strip()) and body.strip() not in schemas:
        return None
    finish = _FINISH.match(body)
    if finish and finish[0].strip() not in schemas:
        answer = text[given.end() if given else label.end() + finish.end() :].strip()
        return ReactStep(answer=re.sub(r"(?s)\A\[(.*)\]\Z", r"\1", answer))
    reader, drafts = Reader(text, label.end()), []
    while found := _read_action(reader, schemas, cut):
        drafts += found
        following = LABEL.search(text, reader.position)
        if found[-1].problem or not (following and following["action"]):
            break
        reader.position = following.end()
    if not drafts and sure:
        drafts = [Draft(UNNAMED, body.strip(), problem=f"this is not a call; {_HOW}")]
    return ReactStep(drafts=drafts) if drafts else None


def _read_action(reader: Reader, schemas: Schemas, cut: bool) -> list[Draft]:
    """The calls at the reader's position, if the text there is any."""
    reader.match(_BLOCK)
    if reader.peek() == "{":
        return json_calls(reader)
    name = _read_name(reader, schemas)
    if name is None:
        return []
    given = _input_label(reader.text, reader.position)
    start = given.end() if given else reader.position
    try:
        if given:
            reader.position = start
            return [Draft(name, _read_input(reader, schemas.get(name, {}), cut))]
        arguments = _read_arguments(reader, name, schemas)
    except ValueError as problem:
        return [Draft(name, _until_label(reader.text, start).strip(), problem=str(problem))]
    return [] if arguments is None else [Draft(name, arguments)]


def _read_name(reader: Reader, schemas: Schemas) -> str | None:
    """A tool's name, which holds a space only if an offered one does."""
    spaced = [n for n in schemas if " " in n and reader.text.startswith(n, reader.position)]
    if spaced:
        name = max(spaced, key=len)
        reader.position += len(name)
        return name
    word = reader.match(_TOOL)
    return offered_name(word[1].rstrip("."), schemas) if word else None


def _read_arguments(reader: Reader, name: str, schemas: Schemas) -> str | Json | None:
    """What follows a tool's name on its own line. None, if the name was just a word."""
    text, schema = reader.text, schemas.get(name, {})
    rest = _until_label(text, reader.position).strip()
    may_be_call = name in schemas or text.startswith(("(", "（"), reader.position)
    if may_be_call and reader.take("(（"):
        arguments = read_call_style(reader, schema)
        if not (reader.match(_AFTER_CALL) or _INLINE_LABEL.match(text, reader.position + 1)):
            raise ValueError("more text follows the closing bracket")
        return arguments
    if name not in schemas:
        return None
    if rest.startswith("[") and rest.endswith("]"):
        return _read_input(Reader(rest[1:-1]), schema, cut=False)
    if rest.startswith("{") or not rest.strip("`.。"):
        return rest.strip("`.。")
    raise ValueError(_HOW)


def _read_input(reader: Reader, schema: Json, cut: bool) -> str | Json:
    """An Action Input: a JSON object, name=value pairs, or the value of a lone parameter."""
    start, parameters = reader.position, schema.get("properties", {})
    raw = _until_label(reader.text, start)
    reader.match(FENCE)
    if reader.peek() in ("{", "｛"):
        value: Json = reader.value()
        return value
    if cut and start + len(raw) == len(reader.text):  # nothing else shows where these end
        raise ValueError(CUT_OFF)
    raw = re.sub(r"(?s)\A(?:```\w*\n|`+)(.*?)`+\Z|\n```\Z", r"\1", raw.strip()).strip()
    if not raw or (not schema.get("required") and _NO_ACTION.fullmatch(raw)):
        return ""
    keyword = re.match(r"(\w+)\s*[=＝:：]", raw)
    lone = list(parameters) if len(parameters) == 1 else schema.get("required", [])
    if re.match(r"[\"']\{", raw):
        return raw  # encoded twice
    if len(lone) == 1 and raw[0] not in "\"'“" and not (keyword and keyword[1] in parameters):
        if "\n" in raw:  # the later lines may be the value, or the model talking on
            raise ValueError("an input of several lines must be quoted")
        return {lone[0]: read_bare(raw, parameters.get(lone[0], {}))}
    inner = Reader(f"{raw})")
    arguments = read_call_style(inner, schema)
    if inner.peek():
        raise ValueError("the input must be one JSON object")
    return arguments


def _until_label(text: str, start: int) -> str:
    label = LABEL.search(text, start)
    return text[start : label.start() if label else None]


def _input_label(text: str, start: int) -> re.Match[str] | None:
    """The Action Input label of the action at `start`; not those words inside its arguments."""
    label = _INLINE_LABEL.search(text, start)
    if not label or not label["input"]:
        return None
    between = text[start : label.start()][:200]
    is_inside_quotes = re.search(r"[(（{][^)）}]*[\"'“]", between)
    return None if is_inside_quotes else label
