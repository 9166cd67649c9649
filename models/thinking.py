"""Telling a model's thinking from its answer, when both come as one text."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
OPENER = re.compile(rf"<{_NAME}>|◁think▷|\[THINK\]", re.IGNORECASE)
CLOSER = re.compile(rf"</{_NAME}>|◁/think▷|\[/THINK\]", re.IGNORECASE)
_TAG = re.compile(f"{OPENER.pattern}|{CLOSER.pattern}", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?:^|[\n.!?。！？>])[ \t]*\Z")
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
    spans: list[tuple[int, int]] = []
    answer_start = position = 0
    for _ in range(MAX_TAGS):
        if not (tag := _TAG.search(text, position)):
            break
        before, position = text[answer_start : tag.start()], tag.end()
        if OPENER.match(tag[0]):
            closer = CLOSER.search(text, position)
            position = closer.end() if closer else len(text)
            start = tag.start()
            new_sentence = _SENTENCE_END.search(before[-40:])
            trailing = closer and not before.endswith(" ") and not text[position:].strip()
            real = not before.strip() or (new_sentence or trailing)
            real = real and not _inside_markup(before, tag[0])
        else:  # the chat template opened it
            start, after = answer_start, text[position : position + 12]
            in_sentence = before.endswith(" ") and not _SENTENCE_END.search(before[-40:])
            real = not spans and not _NAMED.match(after)
            real = real and (not in_sentence or after.startswith("\n"))
        if real and not in_code(before):
            spans.append((start, position))
            answer_start = position
    return spans


def _inside_markup(before: str, tag: str) -> bool:
    """Whether this is an element of some XML that the answer shows, such as <reasoning>."""
    return "think" not in tag.lower() and bool(before.strip())


def in_code(before: str) -> bool:
    """Whether the text that follows `before` is inside a Markdown fence or code span."""
    line = before.rpartition("\n")[2].replace("```", "")
    return bool(before.count("```") % 2 or line.count("`") % 2)
