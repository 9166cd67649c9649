"""A small model's working: labelled lines of facts and steps, and then the answer."""

import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage

from toolrail.models import activity
from toolrail.models.driver.guided_examples import END, FILES
from toolrail.models.driver.guided_sums import put_right
from toolrail.models.driver.guided_writer import Writer
from toolrail.models.metadata import Working

FACT, STEP, ANSWER, UNKNOWN = "Fact:", "Step:", "Answer:", "Unknown:"
_MOST_LINES = 12
_STOPS = ["\nQuestion:", END]  # what follows an example. It would go on to recite its instructions.
_ID = re.compile(r"\[[^\[\]]*\]")
_ENDING = re.compile(rf"^\W{{0,4}}({ANSWER}|{UNKNOWN})\**", re.MULTILINE)


@dataclass
class Draft:
    """What the model has written so far."""

    lines: list[str]  # of the working, that are finished
    answer: str | None = None
    is_unknown: bool = False

    def mended(self, checked: int, shown: str) -> str | None:
        """The text to go on from, if a line after the first `checked` is wrong or one too many."""
        for at, line in enumerate(self.lines[checked:], checked):
            earlier = self.lines[:at]
            if any(file in line and file not in shown for file in FILES):  # it quotes an example
                return "\n".join([*earlier, ANSWER if earlier else UNKNOWN])
            if line in earlier or at >= _MOST_LINES:
                return "\n".join([*earlier, ANSWER])
            if not line.startswith(FACT) and put_right(line) != line:
                return "\n".join([*earlier, put_right(line), ""])
        return None

    def given_up(self) -> "Draft":
        """For a model that wrote no answer: its last fact is all that there is to show."""
        facts = self.working()["quotes"]
        return Draft(self.lines, facts[-1] if facts else "", is_unknown=True)

    def correct_ids(self, passages: Mapping[str, str]) -> None:
        """Give a fact the id of the one passage that has its words. The model mixes ids up."""
        texts = {id_: _unspaced(text) for id_, text in passages.items()}
        for at, line in enumerate(self.lines):
            quote = _ID.sub("", line.removeprefix(FACT)).strip()
            if not line.startswith(FACT) or not quote:
                continue
            words = _unspaced(quote)
            holders = [f"[{id_}]" for id_, text in texts.items() if words in text]
            if len(holders) == 1 and _ID.findall(line) != holders:
                self.lines[at] = f"{FACT} {quote} {holders[0]}"

    def cited_answer(self, ids: Sequence[str]) -> str:
        """The answer, followed by those of the shown ids that the working names."""
        answer, working = self.answer or "", "\n".join(self.lines)
        if self.is_unknown or not answer:
            return answer
        for id_ in ids:
            if f"[{id_}]" in working and f"[{id_}]" not in answer:
                answer += f" [{id_}]"
        return answer

    def working(self) -> Working:
        working = Working(quotes=[], steps=[])
        for line in self.lines:
            if line.startswith(FACT):
                working["quotes"].append(line.removeprefix(FACT).strip())
            else:
                working["steps"].append(line.removeprefix(STEP).strip())
        return working


def write_working(
    writer: Writer, prompt: list[BaseMessage], facts: list[str], show_unknown: bool
) -> Generator[str, None, Draft]:
    """Yields the answer's text as it grows, and returns the whole draft.

    Each request ends with the start of the reply, which the model goes on from. So a wrong sum is
    put right in place, before a later step can use it.
    """
    start = "".join(f"{FACT} {fact}\n" for fact in facts) or FACT
    shown = prompt[-1].text
    while True:
        checked = passed = len(read_draft(start).lines)
        with closing(writer.stream([*prompt, AIMessage(start)], stop=_STOPS)) as stream:
            for text in stream:
                draft = read_draft(start + text)
                if draft.mended(passed, shown):
                    break
                passed = len(draft.lines)  # or each token would have their sums redone
                if draft.answer is None:
                    activity.report(f"working: {(start + text).strip().splitlines()[-1]}")
                elif show_unknown or not draft.is_unknown:
                    yield draft.answer
            else:
                draft = read_draft(f"{start}{writer.text}\n")
        mended = draft.mended(checked, shown)
        if not mended and draft.answer is not None:
            return draft if draft.answer else draft.given_up()
        start = mended or "\n".join([*draft.lines, ANSWER])


def read_draft(text: str) -> Draft:
    working, *ending = _ENDING.split(text)
    *finished, _unfinished = working.split("\n")
    lines = [line.strip() for line in finished if line.strip() not in ("", FACT, STEP)]
    if not ending:
        return Draft(lines)
    label, answer = ending[:2]
    return Draft(lines, answer.strip(), is_unknown=label == UNKNOWN)


def _unspaced(text: str) -> str:
    return "".join(text.split())
