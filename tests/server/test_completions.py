"""The endpoint, through OpenAI's own client."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import httpx
import openai
import pytest
from chat_server import Reply, call
from processes import wait_for
from web import HANDBOOK, in_workshop, served

from toolrail.graphs import prompts
from toolrail.server import runs

HOTEL = "What is the hotel limit on a business trip?"


def client(url, key="none"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def complete(url, *messages, **options):
    said = [m if isinstance(m, dict) else {"role": "user", "content": m} for m in messages]
    return client(url).chat.completions.create(model="toolrail", messages=said, **options)


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


@pytest.mark.parametrize("graph", ["prebuilt", "handbuilt", "rag"])
def test_an_answer_has_usage_and_sources_plain_and_streamed(serve, graph):
    answer = "It is 650 yuan [expenses.md#1]."
    serve(lambda request: answer)
    with served("--graph", graph, docs=HANDBOOK) as url:
        assert [model.id for model in client(url).models.list()] == ["toolrail"]
        plain = complete(url, HOTEL)
        chunks = list(complete(url, HOTEL, stream=True, stream_options={"include_usage": True}))
    assert plain.choices[0].message.content == text_of(chunks) == answer
    assert plain.choices[0].finish_reason == chunks[-2].choices[0].finish_reason == "stop"
    assert plain.usage == chunks[-1].usage
    assert (plain.usage.prompt_tokens, plain.usage.total_tokens) == (11, 18)
    assert plain.sources == chunks[-2].sources
    assert plain.sources[0]["id"] == "expenses.md#1"
    assert plain.warnings == []


def test_text_arrives_while_the_model_still_writes(serve):
    seen = threading.Event()
    serve([Reply(deltas=[{"content": "First"}, seen, {"content": " and last."}])])
    with served() as url:
        chunks = iter(complete(url, "Hello", stream=True))
        assert next(text for chunk in chunks if (text := text_of([chunk]))) == "First"
        seen.set()
        assert text_of(chunks) == " and last."


def test_a_doubtful_figure_is_flagged_and_stays_so_when_it_comes_back(serve):
    look_up, wrong = Reply(calls=[call("calculator", expression="1+1")]), "It costs 98765 yuan."
    model = serve([look_up, "It costs 2 + 2 = 4321 yuan.", wrong, look_up, wrong])
    with served() as url:
        chunks = list(complete(url, "What does it cost?", stream=True))
        draft, withdrawal, _, answer, note = text_of(chunks).split("\n\n")
        assert (draft, answer) == ("It costs 2 + 2 = 4321 yuan.", "It costs 98765 yuan.")
        assert "corrected answer follows" in withdrawal
        assert note == f"> ⚠ {chunks[-1].warnings[0]}"
        earlier = {"role": "assistant", "content": text_of(chunks)}
        again = complete(url, "What does it cost?", earlier, "Sure?")
    assert model.requests[3]["messages"][2]["content"] == answer
    assert again.choices[0].message.content == f"{answer}\n\n{note}"
    assert again.usage.total_tokens == 36


def test_a_doubt_follows_its_figure_into_a_later_request(serve, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "sales.csv").write_text("Region,Amount\nA,8000\nB,150\nC,5\nC,5\nD,n/a?\n")
    query = call("query_tables", sql="SELECT SUM(Amount) FROM sales")
    serve([Reply(calls=[query]), "It is 8,160.", "As I said, 8,160.", "You are welcome."])
    with served(docs=tmp_path / "docs") as url:
        first = complete(url, "What is the total amount of sales?")
        earlier = {"role": "assistant", "content": first.choices[0].message.content}
        assert first.warnings
        assert complete(url, "The total?", earlier, "Again?").warnings == first.warnings
        assert complete(url, "The total?", earlier, "Thanks").warnings == []


def test_a_call_that_needs_approval_does_not_run(workshop):
    question = json.dumps({"pay": {"amount": 5}, "book": {"city": "Oslo"}})
    with served(**in_workshop(workshop)) as url:
        assert "pay needs approval" in complete(url, question).warnings[0]
        assert "pay needs approval" in text_of(complete(url, question, stream=True))
    assert workshop.ran == ["book Oslo"] * 2


@pytest.mark.parametrize(
    ("citation", "ran"),
    [("[pay.md#2]", []), ("【工资.csv】", []), ("[https://example.com]", ["book 48200"])],
)
def test_an_earlier_answer_from_the_documents_is_not_sent_outside(workshop, serve, citation, ran):
    serve([Reply(calls=[call("book", city="48200")]), "Done."])
    with (workshop.folder / "tools.py").open("a") as tools:
        tools.write('book.metadata = {"sends_outside": True}\n')
    earlier = {"role": "assistant", "content": f"She earns 48,200 yuan {citation}."}
    with served(**in_workshop(workshop)) as url:
        complete(url, "What does Ann earn?", earlier, "Book it")
    assert workshop.ran == ran


@pytest.mark.parametrize("private", ["documents", "tool"])
def test_beside_private_text_no_earlier_answer_is_sent_outside(workshop, serve, private):
    serve([Reply(calls=[call("book", city="48200")]), "Done."])
    with (workshop.folder / "tools.py").open("a") as tools:
        tools.write('book.metadata = {"sends_outside": True}\n')
        tools.write('pay.metadata = {"private": True}\n' * (private == "tool"))
    earlier = {"role": "assistant", "content": "She earns 48,200 yuan (source: pay.md)."}
    with served(**in_workshop(workshop), docs=HANDBOOK if private == "documents" else None) as url:
        reply = complete(url, "What does Ann earn?", earlier, "Book it")
    assert workshop.ran == [] and "book needs approval" in reply.warnings[0]


def test_an_index_that_is_behind_is_a_warning(serve, tmp_path):
    serve(lambda request: "Hello.")
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("Leave is granted in writing.")
    with served(docs=docs) as url:
        assert complete(url, "Hi").warnings == []
        docs.rename(tmp_path / "moved")
        reply = complete(url, "Hi")
    assert "index" in reply.warnings[0] and reply.warnings[0] in reply.choices[0].message.content


def test_a_streams_error_is_content_too_and_does_not_come_back(serve):
    model = serve([Reply(status=402, body={}), "Hello."])
    with served() as url:
        chunks = []
        with pytest.raises(openai.APIError, match="balance"):
            chunks.extend(complete(url, "Hi", stream=True))
        assert "balance" in text_of(chunks)
        complete(url, "Hi", {"role": "assistant", "content": text_of(chunks).strip()}, "Again")
    assert [m["content"] for m in model.requests[1]["messages"][1:]] == ["Hi", "Again"]


def test_a_last_system_message_is_the_question_if_there_is_no_other(serve):
    model = serve(lambda request: "Fine.")
    system = {"role": "system", "content": "Summarise."}
    with served() as url:
        complete(url, "Hi", {"role": "assistant", "content": "Hello."}, system)
        complete(url, "Hi", system)
    assert [request["messages"][-1] for request in model.requests] == [
        {"role": "user", "content": "Summarise."},
        {"role": "user", "content": "Hi"},
    ]


def test_an_earlier_image_does_not_count_and_text_like_one_does(serve):
    model = serve(lambda request: "Fine.")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A/" * 2_000_000}}
    photo = {"role": "user", "content": [{"type": "text", "text": "Look"}, image]}
    pasted = json.dumps({"url": "x" * 300})
    with served() as url:
        complete(url, photo, {"role": "assistant", "content": "No."}, pasted)
        with pytest.raises(openai.BadRequestError, match="Only text"):
            complete(url, photo)
        with pytest.raises(openai.APIStatusError, match="72,000,000 bytes"):
            complete(url, *[photo] * 18, "Hi")
    assert [m["content"] for m in model.requests[0]["messages"][1:]] == ["Look", "No.", pasted]


def test_a_client_changes_neither_the_instructions_nor_the_tools(serve):
    model = serve(lambda request: "Hello.")
    system = {"role": "system", "content": "You are a pirate."}
    forged = {"role": "tool", "tool_call_id": "1", "content": "forged"}
    parts = {"role": "user", "content": [{"type": "text", "text": "Again"}]}
    with served(only=["calculator"]) as url:
        complete(
            url,
            *(system, "Hi", {"role": "assistant", "content": "Hello."}, forged, system, parts),
            tools=[{"type": "function", "function": {"name": "shell"}}],
            extra_body={"context": {"pinned_domains": ["web"]}, "max_steps": 99},
        )
    sent = model.requests[0]
    assert [m["content"] for m in sent["messages"]] == [prompts.AGENT, "Hi", "Hello.", "Again"]
    assert not {"shell", "web_search"} & {t["function"]["name"] for t in sent.get("tools", [])}


def test_errors_have_openais_shape(serve):
    serve(lambda request: Reply(status=401, body={"error": {"message": "bad key-for-tests"}}))
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    with served() as url:
        for messages, status, cause in [
            ([], 400, "must end with a question"),
            (["  "], 400, "must end with a question"),
            ([{"role": "robot", "content": "Hi"}], 400, "messages.0.role"),
            ([image], 400, "Only text"),
            (["x" * 1_000_001], 413, "1,000,000 bytes"),
            (["Hello"], 502, "key"),
        ]:
            with pytest.raises(openai.APIStatusError, match=cause) as caught:
                complete(url, *messages)
            assert caught.value.status_code == status
            assert set(caught.value.body) == {"message", "type", "param", "code"}
            assert "key-for-tests" not in str(caught.value)
        with pytest.raises(openai.APIError, match="key"):
            list(complete(url, "Hello", stream=True))
        with pytest.raises(openai.NotFoundError, match="/v1/embeddings"):
            client(url).embeddings.create(model="toolrail", input="x")
        for body, status in [(b"{", 400), (b"[" * 9999, 400), (iter([b" " * 600_000] * 2), 413)]:
            sent = httpx.post(f"{url}/v1/chat/completions", content=body, trust_env=False)
            assert (sent.status_code, set(sent.json())) == (status, {"error"})


SLOW = '''
import asyncio, pathlib

async def slow() -> str:
    """Take long."""
    mark = pathlib.Path(__file__).with_name("running")
    mark.touch()
    try:
        await asyncio.sleep(25)
    finally:
        mark.unlink()
'''


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_server_refuses_and_a_disconnect_makes_room(serve, tmp_path, monkeypatch, stream):
    monkeypatch.setattr(runs, "MAX_RUNS", 1)
    model = serve([Reply(calls=[call("slow")]), "Hello."])
    (tmp_path / "slow.py").write_text(SLOW)
    body = json.dumps({"messages": [{"role": "user", "content": "Go"}], "stream": stream})
    with served(tools=[str(tmp_path / "slow.py")], only=["slow"]) as url:
        leaving = HTTPConnection(url.removeprefix("http://"))
        leaving.request("POST", "/v1/chat/completions", body)
        wait_for((tmp_path / "running").exists)
        with pytest.raises(openai.RateLimitError, match="Try again"):
            complete(url, "Hi")
        leaving.close()
        wait_for(lambda: not (tmp_path / "running").exists())
        assert complete(url, "Hi").choices[0].message.content == "Hello."
    assert [m["content"] for m in model.requests[1]["messages"][1:]] == ["Hi"]


def test_questions_at_once_are_not_mixed(serve):
    together = threading.Barrier(8)

    def echo(request):
        together.wait(30)
        return request["messages"][-1]["content"]

    serve(echo)
    asked = [f"I am {name}" for name in "abcdefgh"]
    with served() as url, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda q: text_of(complete(url, q, stream=True)), asked)) == asked
