"""The endpoint for chat apps, in the format of OpenAI's chat completions. It keeps nothing."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator
from typing import Any, Literal
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from toolrail.graphs.attachments import PassingFiles
from toolrail.graphs.figures import Traced
from toolrail.graphs.turn.finish import summary
from toolrail.graphs.workers import in_thread, spawn
from toolrail.models.metadata import Metadata
from toolrail.server.access import Access
from toolrail.server.assistant import Agent
from toolrail.server.bodies import Refusal, read_body
from toolrail.server.file_parts import File, read_files
from toolrail.server.people import Person
from toolrail.server.runs import LiveTurn, Runs
from toolrail.server.uploads import Uploads
from toolrail.text.figures import read_figures

MODEL = "toolrail"
_NOTE = "\n\n> ⚠ "
_NOTES = re.compile(f"(?:^|\n\n){_NOTE.lstrip()}(.*)")  # an app may trim the blank lines
_DOUBT = "Check: "  # begins a note that holds for each later answer that repeats a figure
_WITHDRAWN = f"{_NOTE}A figure above has no source. The corrected answer follows."
_CITATION = re.compile(r"[\[【](?!http)[^\[\]【】]{1,300}\.[A-Za-z]{2,6}[#\]】]")  # of a file
_RULE = "\n\n---\n\n"
_NOT_RUN = "{} needs approval, so it did not run. Ask on toolrail's chat page to approve it."
_UNFINISHED = "The turn ended early ({}), so the answer may be incomplete."


class _Part(BaseModel):
    type: str
    text: str = ""
    file: File = File()


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""

    @property
    def files(self) -> list[File]:
        parts = self.content if self.role == "user" and isinstance(self.content, list) else []
        return [part.file for part in parts if part.type == "file"]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Completion(BaseModel):
    """Any other field is ignored: a caller has no say in the model, the tools or the limits."""

    messages: list[_Message]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None


def routes(access: Access, runs: Runs, uploads: Uploads) -> list[Route]:
    card = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}

    async def models(request: Request) -> Response:
        access.client(request)
        return JSONResponse({"object": "list", "data": [card]})

    async def model(request: Request) -> Response:
        access.client(request)
        return JSONResponse(card)

    async def complete(request: Request) -> Response:
        person = access.client(request)
        asked = await read_body(request, _Completion, with_media=True)
        # A first question needs no agent yet, so its stream opens while the model loads.
        follows_up = any(message.role == "assistant" for message in asked.messages)
        has_files = any(message.files for message in asked.messages)
        private = follows_up and (has_files or _has_private_text(await runs.assistant.agent()))
        inputs = {"messages": _conversation(asked.messages, private)}
        if has_files:
            run = await _start_with_files(runs, uploads, inputs, person, asked.messages)
        else:
            run = runs.start(inputs, person)
        head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": MODEL}
        if asked.stream:
            with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
            return run.response(_chunks(run, head, with_usage))
        await _until_over_or_gone(run, request)
        content, finish, extras = _outcome(run)
        message = {
            "role": "assistant",
            "content": content + _notes(extras["warnings"], extras["figures"]),
        }
        choice = {"index": 0, "message": message, "finish_reason": finish}
        body = {"object": "chat.completion", "choices": [choice], "usage": _usage(run)}
        return JSONResponse(head | body | extras)

    return [
        Route("/v1/models", models),
        Route(f"/v1/models/{MODEL}", model),
        Route("/v1/chat/completions", complete, methods=["POST"]),
    ]


async def _start_with_files(
    runs: Runs, uploads: Uploads, inputs: Any, person: Person, messages: list[_Message]
) -> LiveTurn:
    """Start a run that sees the messages' files. They are erased when it ends."""
    *before, last = [message for message in messages if message.role == "user"]
    earlier = []
    for message in before:
        earlier += message.files
    conversation = uuid4().hex
    passing = PassingFiles(await uploads.index_for(person), conversation)
    try:
        with uploads.one_more(person):
            await in_thread(read_files, passing, last.files, earlier)
        run = runs.start(inputs, person, passing=conversation)
    except Exception:
        await in_thread(passing.close)
        raise
    run.task.add_done_callback(lambda _: spawn(passing.close))
    return run


def _has_private_text(agent: Agent) -> bool:
    marks = [tool.metadata or {} for domain in agent.domains for tool in domain.tools]
    searches = any("prefetch" in mark for mark in marks)  # documents from the user's tools file
    return agent.documents is not None or searches or any(mark.get("private") for mark in marks)


def _conversation(messages: list[_Message], private: bool) -> list[AnyMessage]:
    """What the user and the assistant said. A client's instructions and results are left out."""
    said = [message for message in messages if message.role in ("user", "assistant")]
    ends_in_instruction = messages and messages[-1].role in ("system", "developer")
    if ends_in_instruction and (not said or said[-1].role == "assistant"):
        # So NextChat asks for a summary. It counts as the user's words, and no more.
        said.append(_Message(role="user", content=messages[-1].content))
    parts = said[-1].content if said and isinstance(said[-1].content, list) else []
    for part in parts:
        if part.type not in ("text", "file"):
            message = f"Only text and files are read here. Remove the {part.type}."
            raise Refusal(400, "invalid_request", message)
    if not said or said[-1].role != "user" or not said[-1].text.strip():
        raise Refusal(400, "invalid_request", "messages must end with a question from the user.")
    read = [
        HumanMessage(m.text) if m.role == "user" else _earlier_answer(m.text, private) for m in said
    ]
    return [message for message in read if message.text.strip()]


def _earlier_answer(content: str, private: bool) -> AIMessage:
    """Without our notes. A figure that they warn of must not become the source of a later one."""
    content = content.rpartition(_WITHDRAWN + _RULE)[2]
    flagged, doubts = [], []
    for note in _NOTES.findall(content):
        if note.startswith(_DOUBT):
            doubts.append(note.removeprefix(_DOUBT))
        else:
            flagged += [figure.text for figure in read_figures(note)]
    notes = Metadata(unsupported=flagged, warnings=doubts)
    # Its passages are gone, so it stands for them as private text.
    if private or _CITATION.search(content):
        notes["sources"] = []
    return AIMessage(_NOTES.sub("", content), response_metadata=dict(notes))


async def _until_over_or_gone(run: LiveTurn, request: Request) -> None:
    gone = asyncio.ensure_future(request.receive())  # after the body, only a disconnect comes
    try:
        await asyncio.wait([run.task, gone], return_when=asyncio.FIRST_COMPLETED)
        if gone.done():
            raise Refusal(499, "stopped", "The client has gone.")
    finally:
        gone.cancel()
        run.task.cancel()


async def _chunks(run: LiveTurn, head: dict[str, Any], with_usage: bool) -> AsyncIterator[str]:
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return json.dumps(head | {"choices": [choice]} | more)

    yield chunk({"role": "assistant", "content": ""})
    sent = ""
    async for _ in run.changes():
        if (written := _written(run)) != sent:
            yield chunk({"content": written[len(sent) :]})
            sent = written
    try:
        content, finish, extras = _outcome(run)
    except Refusal as error:
        # NextChat skips an event with no choices.
        yield chunk({"content": _notes([str(error)], [])})
        yield json.dumps(error.body())
        return
    # A stream cannot take text back, so an answer that differs from its draft follows it.
    unsent = "" if run.drafts[-1].strip() == content.strip() else content
    if rest := _written(run, unsent)[len(sent) :] + _notes(extras["warnings"], extras["figures"]):
        yield chunk({"content": rest})
    yield chunk({}, finish, **extras)
    if with_usage:
        yield json.dumps(head | {"choices": [], "usage": _usage(run)})
    yield "[DONE]"


def _written(run: LiveTurn, more: str = "") -> str:
    drafts = list(run.drafts)
    for at in run.withdrawn:
        drafts[at] += _WITHDRAWN
    return _RULE.join(filter(None, [*drafts, more]))


def _outcome(run: LiveTurn) -> tuple[str, str, dict[str, Any]]:
    """The answer, OpenAI's finish reason, and the fields that we add to OpenAI's."""
    if run.error:
        raise run.error
    if not run.state.get("stop_reason"):  # a tool's own interrupt()
        message = "A tool stopped to ask something. Ask on toolrail's chat page to answer it."
        raise Refusal(400, "needs_input", message)
    result = summary(run.state) | {"run_id": run.state["run_id"]}
    answer, steps, ending = result.pop("answer"), result.pop("steps"), result["stop_reason"]
    if ending == "model_timeout":
        raise Refusal(504, ending, answer)
    refused = dict.fromkeys(step["tool"] for step in steps if step["status"] == "rejected")
    result["warnings"] = [*result["warnings"], *run.warnings, *map(_NOT_RUN.format, refused)]
    for step in steps:
        if step.get("action"):
            args = json.dumps(step["args"], ensure_ascii=False, default=str)
            result["warnings"].append(f"This answer ran {step['tool']} with `{args}`.")
    if ending in ("max_steps", "repeated_calls"):
        result["warnings"].append(_UNFINISHED.format(ending))
    return answer, "length" if ending == "cut_off" else "stop", result


def _notes(warnings: list[str], figures: list[Traced]) -> str:
    """Chat apps show the content alone, and a warning is meant to be seen."""
    notes = ""
    for warning in warnings:
        is_doubt = any(warning in figure.get("doubts", []) for figure in figures)
        notes += _NOTE + (_DOUBT if is_doubt else "") + " ".join(warning.split())
    return notes


def _usage(run: LiveTurn) -> dict[str, int]:
    read, written = run.tokens["input_tokens"], run.tokens["output_tokens"]
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
