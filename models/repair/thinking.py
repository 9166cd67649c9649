"""Telling a model's thinking from its answer, when both come as one text."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
OPENER = re.compile(rf"<{_NAME}>|◁think▷|\[THINK\]", re.IGNORECASE)
CLOSER = re.compile(rf"</{_NAME}>|◁/think▷|\[/THINK\]", re.IGNORECASE)
_TAG = re.compile(f"{OPENER.pattern}|{CLOSER.pattern}", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[\s.…、和与及]*|思考(?:内容|过程)?")
_NAMED = re.compile(r"[\"'”’」]|[ \t]*(?:tags?\b|tokens?\b|标签|标记|是|表示)")
MAX_TAGS = 200  # past this many, the text is about tags


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking and the answer. A tag that is only mentioned stays in the answer."""
    thoughts, answer, position = [], "", 0
    for start, end in thinking_spans(text):
        thoughts.append(_TAG.sub("", text[start:end]).strip())
        answer += text[position:start]
        position = end
    if not thoughts:
        return "", text
    return "\n".join(filter(None, thoughts)), (answer + text[position:]).strip()


def thinking_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each stretch of thinking, its tags included."""
    spans: list[tuple[int, int]] = []
    answer_start = position = 0
    for _ in range(MAX_TAGS):
        tag = _TAG.search(text, position)
        if not tag:
            break
        before = text[answer_start : tag.start()]
        if OPENER.match(tag[0]):
            closer = CLOSER.search(text, tag.end())
            start = tag.start()
            position = closer.end() if closer else len(text)
            inside = text[tag.end() : closer.start()] if closer else ""
            real = _opens_thinking(before, tag[0], inside)
        else:  # the chat template opened it
            start, position = answer_start, tag.end()
            real = not before.strip() if spans else _closes_thinking(before, text[position:])
        if real:
            spans.append((start, position))
            answer_start = position
    return spans


def _opens_thinking(before: str, tag: str, inside: str) -> bool:
    """Whether an opening tag is meant, and not just mentioned in a sentence or in code."""
    if not before.strip():
        return True
    if in_code(before) or "think" not in tag.lower():  # <reasoning> is also ordinary XML
        return False
    return starts_sentence(before) or not (before.endswith(" ") or _PLACEHOLDER.fullmatch(inside))


def _closes_thinking(before: str, after: str) -> bool:
    """Whether a closing tag with no opener is meant, and not just mentioned."""
    if in_code(before) and "`" in after:  # thinking may leave a fence open, but an answer won't
        return False
    if starts_sentence(before) or after.startswith("\n"):
        return True
    mid_sentence = before.endswith(" ") and not after.lstrip()[:1].isupper()
    return not (mid_sentence or _NAMED.match(after))


def starts_sentence(before: str) -> bool:
    """Whether the text that follows `before` starts a sentence, a line or the reply."""
    return before.rstrip(" \t")[-1:] in "\n.!?。！？>"


def in_code(before: str) -> bool:
    """Whether the text that follows `before` is inside a Markdown fence or code span."""
    line = before.rpartition("\n")[2].replace("```", "")
    return bool(before.count("```") % 2 or line.count("`") % 2)
