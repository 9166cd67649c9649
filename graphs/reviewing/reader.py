"""Filling one file's row: from kept cells, and else by asking the model about each part."""

import hashlib
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langgraph.runtime import get_runtime

from toolrail.graphs.limits import Limits, context_of, usable_context
from toolrail.graphs.reviewing import request
from toolrail.graphs.reviewing.cells import YES_OR_NO, CellMaker
from toolrail.graphs.reviewing.pace import Pace
from toolrail.graphs.reviewing.plan import Unread
from toolrail.graphs.reviewing.replies import Said, read_reply
from toolrail.graphs.reviewing.text import FileText, in_parts
from toolrail.graphs.runlog.masking import masked
from toolrail.graphs.state import read_context
from toolrail.graphs.turn.deadline import awithin
from toolrail.graphs.workers import in_thread
from toolrail.models.driver import is_small, with_driver
from toolrail.models.errors import ModelError
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.reviews import Cell, Row, empty_cell
from toolrail.retrievers.tokens import count_tokens

AT_ONCE = 8
_TOKENS_OF_AN_ANSWER = 150
_TOKENS_READ_A_SECOND, _SECONDS_FOR_A_CELL = 40, 8  # by the embedded model, on two cores
_SMALLEST_PART = 500  # tokens
_REASON_CHARACTERS = 400
_NO_ANSWER = "The model's reply held no answer to this question that could be read."
_NO = re.compile(r"(?i)[\s*]*(?:no\b|[否不没])")
_DISOWNED = "Asked again, the model said that the quote does not answer the question."

# When a review is stopped, LangGraph drops the tasks that wait their turn, and Python would say so.
warnings.filterwarnings("ignore", "coroutine 'arun_with_retry' was never awaited")


class Reader:
    """It holds no review's state, so runs may share one."""

    def __init__(
        self, model: BaseChatModel, kb: KnowledgeBase, at_once: int | None, limits: Limits
    ) -> None:
        if not isinstance(kb, KnowledgeBase):
            raise ValueError("A review reads whole files, so it needs a KnowledgeBase.")
        if at_once is not None and at_once < 1:
            raise ValueError(f"The requests at a time must be 1 or more, not {at_once}.")
        self._model = with_driver(model, "native")  # no tool is called, so no driver is needed
        self._is_small = is_small(model)
        self._kb, self._limits, self._pace = kb, limits, Pace()
        self._context = usable_context(context_of(model))
        self._is_embedded = is_small(self._model)
        self.at_once = at_once or (1 if self._is_embedded else AT_ONCE)
        self.model_key = _key_of(self._model)

    def unread(self, files: Sequence[str], questions: Sequence[str]) -> Unread:
        """What these questions would cost, given the cells that are kept."""
        count = tokens = cells = 0
        for name in files:
            file, kept = self._open(name)
            missing = [question for question in questions if question not in kept]
            if missing and file.text.strip():
                count += 1
                tokens += count_tokens(file.text) + _tokens_around(name, missing)
                cells += len(missing)
        seconds = tokens / _TOKENS_READ_A_SECOND + cells * _SECONDS_FOR_A_CELL
        minutes = round(seconds / 60) if self._is_embedded else None
        return Unread(files=count, tokens=tokens, minutes=minutes)

    async def row(self, name: str, questions: Sequence[str], table: str) -> Row:
        """The file's row, which is stored too. Whatever goes wrong with the model is in it."""
        file, cells = await in_thread(self._open, name)
        missing = [question for question in questions if question not in cells]
        if missing:
            cells |= await self._new_cells(file, missing)
        row = Row(file=name, cells=[cells[question] for question in questions])
        await in_thread(self._kb.reviews.keep, table, row, file.digest, self.model_key)
        return row

    def _open(self, name: str) -> tuple[FileText, dict[str, Cell]]:
        file = FileText(name, self._kb.file_list().stretches(name))
        return file, self._kb.reviews.cells(name, file.digest, self.model_key)

    async def _new_cells(self, file: FileText, questions: list[str]) -> dict[str, Cell]:
        if not file.text.strip():
            return _failed(questions, await in_thread(self._why_skipped, file.name))
        try:
            of_parts = await self._read(file, questions)
            cells = await in_thread(self._checked, file, questions, of_parts)
            if self._is_small:
                for cell in cells.values():
                    await self._look_again(cell)
        except Exception as error:  # the other files go on
            is_explained = isinstance(error, ModelError | ValueError)
            reason = str(error) if is_explained else f"{type(error).__name__}: {error}"
            return _failed(questions, masked(reason, _REASON_CHARACTERS))
        return cells

    async def _look_again(self, cell: Cell) -> None:
        """Make a cell unclear if the model disowns its quote. A small one quotes what is near.

        Of a yes or a no it is not asked, since the reply could be to the question itself.
        """
        if cell["status"] != "found" or YES_OR_NO.match(cell["answer"]):
            return
        reply = await self._send(request.second_look(cell["question"], cell["quote"]))
        if _NO.match(reply.text):
            cell["status"], cell["note"] = "unclear", _DISOWNED

    def _why_skipped(self, name: str) -> str:
        problem = self._kb.file_list().problems.get(name, "it has no text")
        return f"The file was skipped: {problem}."

    def _checked(
        self, file: FileText, questions: list[str], of_parts: list[dict[str, Said]]
    ) -> dict[str, Cell]:
        unread_parts = self._kb.file_list().warnings.get(file.name, [])
        maker = CellMaker(file, unread_parts, self._is_small)
        cells = _failed(questions, _NO_ANSWER)
        for question in questions:
            if all(question in said for said in of_parts):
                cells[question] = maker.cell(question, [said[question] for said in of_parts])
        return cells

    async def _read(self, file: FileText, questions: list[str]) -> list[dict[str, Said]]:
        """What the model says of each part. A part that its endpoint finds too long is halved."""
        reply = min(_TOKENS_OF_AN_ANSWER * len(questions), self._context // 4)
        room = self._context - _tokens_around(file.name, questions) - reply
        if room < _SMALLEST_PART:
            raise ValueError("The questions leave this model no room for the file. Ask fewer.")
        waiting = in_parts(file.text, room)
        of_parts = []
        while waiting and questions:
            part = waiting.pop(0)
            try:
                said = await self._answers(file, part, questions)
            except ModelError as error:
                tokens = count_tokens(part)
                if not error.too_long or tokens < 2 * _SMALLEST_PART:
                    raise
                waiting = in_parts(part, tokens * 2 // 3) + waiting
            else:
                of_parts.append(said)
                questions = [question for question in questions if question in said]
        return of_parts

    async def _answers(self, file: FileText, part: str, questions: list[str]) -> dict[str, Said]:
        """Asks again for what a reply left out, until two replies have brought nothing."""
        said: dict[str, Said] = {}
        missing, useless = questions, 0
        while missing and useless < 2:
            messages = request.messages(file.name, part, missing, is_whole=part == file.text)
            options: dict[str, Any] = {}
            if self._is_small:
                options["response_format"] = request.response_format(missing)
            reply = await self._send(messages, **options)
            answered = read_reply(_text_of(reply), missing)
            if not answered:
                useless += 1
            said |= answered
            missing = [question for question in missing if question not in said]
        return said

    async def _send(self, messages: list[BaseMessage], **options: Any) -> AIMessage:
        allowed = self._limits.model_timeout
        seconds = min(allowed, read_context(get_runtime().context).get("model_timeout", allowed))

        async def ask() -> AIMessage:
            # The tag keeps this JSON out of the stream of an agent's answer.
            asking = self._model.ainvoke(messages, {"tags": ["nostream"]}, **options)
            return await awithin(seconds, asking)

        return await self._pace.send(ask)


def _key_of(model: BaseChatModel) -> str:
    """What kept cells go by: the model's name, and the instructions that it had."""
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    instructions = hashlib.sha256(request.INSTRUCTIONS.encode()).hexdigest()[:8]
    return f"{name if isinstance(name, str) else model.get_name()} {instructions}"


def _tokens_around(file: str, questions: Sequence[str]) -> int:
    messages = request.messages(file, "", questions, is_whole=False)
    return sum(count_tokens(message.text) for message in messages)


def _text_of(reply: AIMessage) -> str:
    """Some servers take any JSON in a reply for a tool call."""
    return "\n".join([reply.text, *(json.dumps(call["args"]) for call in reply.tool_calls)])


def _failed(questions: Sequence[str], reason: str) -> dict[str, Cell]:
    return {question: empty_cell(question, "failed", reason) for question in questions}
