"""What the person should know about a guided model's answer, in English or in Chinese."""

from toolrail.models.driver.guided_turn import Transcript
from toolrail.text import is_chinese

_STUCK = (
    "The model got stuck, so the answer may be wrong or incomplete.",
    "模型卡住了，答案可能有误或不完整。",
)
_CUT = (
    "The results were too long for this model, which read only a part of them.",
    "结果太长，模型只读了其中一部分。",
)
_UNREAD = (
    "Files that match closely but were not read: {unread}. If the question is about all of them,"
    " the answer is incomplete; `toolrail review` reads each file.",
    "另有 {unread} 个很相关的文件没有读。如果问的是全部文件，这个回答不完整；"
    "`toolrail review` 会逐个阅读。",
)
_ABSENT = (
    "No document has the word “{absent}”, so this answer may be about something else.",
    "文档中没有出现“{absent}”，这个回答说的可能是别的东西。",
)
_MISSED = (
    "This small model can miss an answer that is there. Try other words, or a stronger model.",
    "小模型可能漏掉本来存在的答案，可以换个说法，或改用更强的模型。",
)


def warnings_for(turn: Transcript, answer: str, is_unknown: bool, is_stuck: bool) -> list[str]:
    absent = [] if is_unknown else _absent_words(turn, answer)
    unread = turn.unread_files()
    doubts = {
        _STUCK: is_stuck,
        _CUT: turn.is_cut,
        _UNREAD: unread,
        _ABSENT: absent,
        _MISSED: is_unknown,
    }
    warnings = []
    for (english, chinese), holds in doubts.items():
        if holds:
            wording = chinese if is_chinese(turn.question) else english
            warnings.append(wording.format(unread=unread, absent=", ".join(absent)))
    return warnings


def _absent_words(turn: Transcript, answer: str) -> list[str]:
    """The question's words that the answer uses, though no document and no other tool has them."""
    found = [step.tool for step in turn.steps]
    found += [f"{s.args} {s.result}" for s in turn.steps if not s.search and not s.failed]
    known, said = "\n".join(found).casefold(), answer.casefold()
    missing = turn.last_search().get("missing_words", [])
    return [word for word in missing if word.casefold() in said and word.casefold() not in known]
