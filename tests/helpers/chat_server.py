"""A scripted chat-completions server on loopback, as strict about histories as real providers.

    with ChatServer([Reply(calls=[call("calculator", expression="1+1")]), "It is 2."]) as server:
        model = chat_model("test", base_url=server.url, api_key="k")
    server.requests   # the JSON bodies received; server.headers holds their headers
    server.refusals   # why any of them got a 400

A reply is a string or a `Reply`. In place of the list, pass a function of the request's body.
It also serves /responses, where a reply's `fields["output"]` are put before its text and calls.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)  # made with call()
    fields: dict = field(default_factory=dict)  # more message fields, such as reasoning_content
    finish: str | None = "auto"  # None: a stream ends with no finish reason and no [DONE]
    deltas: list | None = None  # streamed as given; bytes go out raw; an Event is waited for
    status: int = 200
    body: object = None  # sent in place of a completion: JSON data, or a string as it is
    headers: dict = field(default_factory=dict)
    delay: float = 0  # seconds before the first byte
    gap: float = 0  # seconds between streamed events, or between the bytes of `body`
    drop: bool = False  # hang up in the middle of the body
    piece: int = 3  # characters in each streamed delta


def call(name, arguments=None, /, *, call_id="auto", **args):
    """A tool call, from keyword arguments or from `arguments` sent exactly as given."""
    sent = json.dumps(args, ensure_ascii=False) if arguments is None else arguments
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": sent}}


class ChatServer:
    def __init__(self, replies):
        self.replies = replies
        self.requests, self.headers, self.refusals = [], [], []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.chat = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def answer(self, path, headers, request):
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
            self.headers.append(headers)
        problem = _problem(path, request)
        if not problem and not callable(self.replies) and turn >= len(self.replies):
            problem = f"the script has no reply {turn + 1}"
        if problem:
            self.refusals.append(problem)
            return turn, Reply(status=400, body={"error": {"message": problem}})
        reply = self.replies(request) if callable(self.replies) else self.replies[turn]
        return turn, Reply(reply) if isinstance(reply, str) else reply


def _problem(path, request):
    """Why a real provider would refuse this request, if it would."""
    if path.endswith("/responses"):
        return _responses_problem(request)
    if not path.partition("?")[0].endswith("/chat/completions"):
        return f"no such path: {path}"
    if any("properties" not in t["function"]["parameters"] for t in request.get("tools", [])):
        return "object schema missing properties"
    names = [tool["function"]["name"] for tool in request.get("tools", [])]
    if request.get("tools") == [] or len(set(names)) < len(names):
        return "tools must be distinct, and not an empty list"
    for message in request["messages"]:
        names += [made["function"]["name"] for made in message.get("tool_calls", [])]
    if not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name or "") for name in names):
        return "a tool's name is not [a-zA-Z0-9_-]{1,64}"
    return _history_problem(request["messages"])


def _history_problem(messages):
    unanswered, seen = set(), set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "a tool message follows no call"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        elif message["role"] == "assistant" and not (
            message.get("content") or message.get("tool_calls")
        ):
            return "an assistant message is empty"
        for made in message.get("tool_calls", []):
            if not made["id"] or made["id"] in seen:
                return "a call's id is missing or used twice"
            if not _is_json_object(made["function"]["arguments"]):
                return "a call's arguments are not a JSON object"
            seen.add(made["id"])
            unanswered.add(made["id"])
    return "a call has no result" if unanswered else None


def _responses_problem(request):
    if unknown := request.keys() & {"messages", "max_tokens", "stream_options", "response_format"}:
        return f"unknown parameter {unknown}"
    made, answered = (
        [item["call_id"] for item in request["input"] if item["type"] == kind]
        for kind in ("function_call", "function_call_output")
    )
    if sorted(made) != sorted(set(answered)):
        return "a call has no result"
    named = [*request.get("tools", []), *(item for item in request["input"] if "name" in item)]
    if not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", item["name"]) for item in named):
        return "a tool's name is not [a-zA-Z0-9_-]{1,64}"
    return None


def output_message(text, phase=None):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": f"msg_{uuid4().hex}", "phase": phase, "content": content}


def _response(reply, calls, stream):
    """The parts of a body from /responses."""
    text = [output_message(reply.text, reply.fields.get("phase"))]
    made = [
        {"type": "function_call", "id": f"fc_{c['id']}", "call_id": c["id"], **c["function"]}
        for c in calls
    ]
    cut = reply.finish == "length"
    response = {
        "id": "resp",
        "object": "response",
        "status": "incomplete" if cut else "completed",
        "output": [*reply.fields.get("output", []), *(text if reply.text else []), *made],
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }
    if not stream:
        return [json.dumps(response).encode()]
    events = [{"type": "response.created", "response": {"id": "resp", "output": []}}]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        opening = item | {"content": []} if "content" in item else item
        events += [{"type": "response.output_item.added", "item": opening, **place}]
        written = "".join(part["text"] for part in item.get("content", []))
        events += [{"type": "response.output_text.delta", "delta": c, **place} for c in written]
        events += [{"type": "response.output_item.done", "item": item, **place}]
    events += [
        {"type": "response.incomplete" if cut else "response.completed", "response": response}
    ]
    return [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events]


def _is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


def _deltas(reply, calls):
    def split(value):
        if not isinstance(value, str):
            return [value]
        return [value[i : i + reply.piece] for i in range(0, len(value), reply.piece)]

    for name, value in {**reply.fields, "content": reply.text or ""}.items():
        yield from ({name: part} for part in split(value))
    for index, made in enumerate(calls):
        opening = {"name": made["function"]["name"], "arguments": ""}
        yield {"tool_calls": [{**made, "index": index, "function": opening}]}
        for part in split(made["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": part}}]}


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the client stopped waiting
            self.close_connection = True

    def do_POST(self):
        chat = self.server.chat
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if chat.closing.is_set():  # a connection kept alive from before the server closed
            self.close_connection = True
            return
        turn, reply = chat.answer(self.path, self.headers, request)
        chat.closing.wait(reply.delay)
        calls = [
            {**made, "id": f"call_{turn}_{i}"} if made["id"] == "auto" else made
            for i, made in enumerate(reply.calls)
        ]
        finish = ("tool_calls" if calls else "stop") if reply.finish == "auto" else reply.finish
        head = {"id": f"chatcmpl-{turn}", "created": 0, "model": request["model"]}
        if reply.body is not None or reply.status != 200:
            body = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
            parts = [c.encode() for c in body] if reply.gap else [body.encode()]
            self.respond(reply, "application/json", parts)
        elif "input" in request:
            kind = "text/event-stream" if request["stream"] else "application/json"
            self.respond(reply, kind, _response(reply, calls, request["stream"]))
        elif request.get("stream"):
            events = self.events(request, reply, calls, finish, head)
            self.respond(reply, "text/event-stream", events)
        else:
            message = {"role": "assistant", "content": reply.text, **reply.fields}
            message |= {"tool_calls": calls} if calls else {}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = {**head, "object": "chat.completion", "choices": [choice], "usage": USAGE}
            self.respond(reply, "application/json", [json.dumps(body).encode()])

    def events(self, request, reply, calls, finish, head):
        def event(**data):
            return f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **data})}\n\n"

        def choice(delta, reason=None):
            return event(choices=[{"index": 0, "delta": delta, "finish_reason": reason}]).encode()

        yield choice({"role": "assistant"})
        for delta in _deltas(reply, calls) if reply.deltas is None else reply.deltas:
            if isinstance(delta, threading.Event):
                assert delta.wait(10), "the client never saw the earlier deltas"
            else:
                yield delta if isinstance(delta, bytes) else choice(delta)
        if finish and not reply.drop:
            yield choice({}, finish)
            if request.get("stream_options", {}).get("include_usage"):
                yield event(choices=[], usage=USAGE).encode()
            yield b"data: [DONE]\n\n"

    def respond(self, reply, content_type, parts):
        self.send_response(reply.status)
        headers = {"Content-Type": content_type, "Transfer-Encoding": "chunked"}
        pause = {} if "Retry-After" in reply.headers else {"retry-after-ms": "1"}
        for name, value in (headers | pause | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for part in filter(None, parts):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
            if reply.gap and self.server.chat.closing.wait(reply.gap):
                break
        if reply.drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")
