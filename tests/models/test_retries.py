"""Bounded retries for what may pass, and one clear line for what will not."""

import itertools
import time
import traceback

import pytest
from asking import MODES, STREAMED, ask, calls_of, play
from chat_server import ChatServer, Reply, call

from toolrail.models import ModelError, activity, chat_model

KEY = "sk-0123456789abcdefSECRET"


def error(status, message, **more):
    return Reply(status=status, body={"error": {"message": message, **more}})


def failure(reply, mode="invoke", **options):
    with ChatServer(lambda _: reply) as server, pytest.raises(ModelError) as caught:
        ask(chat_model("m", base_url=server.url, api_key=KEY, **options), mode)
    assert str(caught.value).isprintable()
    return caught.value, len(server.requests)


@pytest.fixture
def waits(monkeypatch):
    waited, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: waited.append(s) if s >= 0.2 else sleep(s))
    return waited


PASSING = {
    "429": error(429, "slow down"),
    "500": error(500, "try again"),
    "a proxy's 502": Reply(status=502, body="<html>Bad Gateway</html>"),
    "an error with 200": error(200, "overloaded"),
    "a code with 200": Reply(body={"code": 500, "msg": "busy"}),
    "HTML with 200": Reply(body="<!DOCTYPE html>\n<p>Sign in</p>"),
    "no body": Reply(body=""),
    "half a body": Reply(body='{"choices": [{"mess'),
    "no choices": Reply(body={"choices": []}),
    "null choices": Reply(body={"choices": None}),
    "a null message": Reply(body={"choices": [{"message": None}]}),
    "odd shapes": Reply(body={"choices": ["text"]}),
    "a list": Reply(body=[1]),
    "empty": Reply(""),
    "blank": Reply(" \n"),
    "only thinking": Reply("<think>and then", finish="length"),
    "only reasoning": Reply(fields={"reasoning_content": "hm"}),
    "out of resources": Reply(finish="insufficient_system_resource"),
    "a dropped connection": Reply(calls=[call("penalty", '{"days":6')], drop=True),
}


@pytest.mark.parametrize("mode", ["invoke", "stream"])
@pytest.mark.parametrize("kind", PASSING)
def test_a_passing_fault_is_retried(kind, mode, waits):
    message, _, server = play([PASSING[kind], "Done."], mode)
    assert (message.text, calls_of(message), len(server.requests)) == ("Done.", [], 2)


@pytest.mark.parametrize("mode", MODES)
def test_all_faults_share_one_budget(mode):
    faults = itertools.cycle([error(429, "slow down"), error(503, "down")])
    with ChatServer(lambda _: next(faults)) as server, pytest.raises(ModelError, match="4 times"):
        ask(chat_model("m", base_url=server.url), mode)
    assert len(server.requests) == 4


@pytest.mark.parametrize("mode", STREAMED)
def test_an_answer_that_breaks_off_is_replaced(mode):
    broken = Reply(
        deltas=[{"content": "It is"}, b'data: {"error": {"message": "oops"}}\n\n'], gap=0.005
    )
    message, pieces, _ = play([broken, "It is 60."], mode)
    assert message.text == "".join(pieces) == "It is 60."
    message, pieces, _ = play([Reply("It is 6", finish=None), "Sixty."], mode)
    assert (message.text, "".join(pieces)) == ("Sixty.", "It is 6\n\nSixty.")


def test_an_answer_that_breaks_off_with_no_try_left_is_marked():
    message, _, _ = play([Reply("It is 6", finish=None)], "stream", max_retries=0)
    assert (message.text, message.response_metadata["finish_reason"]) == ("It is 6", "length")


QWEN_THROTTLE = {
    "message": "You exceeded your current quota. See https://example.com/error-code#token-limit",
    "code": "insufficient_quota",
}


@pytest.mark.parametrize("said", [{"message": "3 requests a minute"}, QWEN_THROTTLE])
def test_a_per_minute_limit_is_waited_out_in_sight(said, waits, caplog):
    limited = Reply(status=429, body={"error": said}, headers={"Retry-After": ""})
    message, _, _ = play(lambda _: "ok" if sum(waits) > 60 else limited, "invoke")
    assert message.text == "ok"
    assert "limiting requests, for up to 45 s" in caplog.messages[-1]


def test_retry_after_is_obeyed_within_reason(waits):
    def limited(after):
        return Reply(status=429, body={}, headers={"Retry-After": after})

    play([limited("7"), "ok"], "invoke")
    assert waits == [pytest.approx(7, abs=2)]
    problem, requests = failure(limited("3600"))
    assert "3600" in str(problem) and requests == 1


@pytest.mark.parametrize(
    "reply, words",
    [
        (error(401, f"Incorrect key\n{KEY}, or {KEY[:6]}****{KEY[-4:]}, {KEY[:14]}..."), "API key"),
        (error(200, f"\x1b[31m{KEY}", code="invalid_api_key"), "API key"),
        (Reply(body={"code": 401, "msg": "no"}), "API key"),
        (error(402, "Insufficient Balance"), "balance"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "balance"),
        (error(429, "余额不足或无可用资源包,请充值。", code="1113"), "balance"),
        (error(400, "Access denied", code="Arrearage"), "balance"),
        (error(404, "nothing here"), "model's name"),
        (error(400, "Model Not Exist"), "model's name"),
        (error(400, "request exceeds the available context size"), "too small a context"),
        (error(400, "Provider returned error", metadata={"raw": f"bad image {KEY}"}), "bad image"),
        (Reply(status=400, body=[{"error": {"message": "API key not valid"}}]), "rejected the API"),
        (error(403, "region not supported"), "region not supported"),
        (Reply(status=307, body="", headers={"Location": "/elsewhere"}), "base URL"),
        (Reply(finish="content_filter"), "content filter"),
    ],
)
def test_a_lasting_fault_is_one_line_at_once_without_the_key(reply, words):
    for mode in ("invoke", "astream"):
        problem, requests = failure(reply, mode)
        is_hidden_in_stream = mode == "astream" and reply.status == 200 and reply.body
        assert words in str(problem) and requests == (2 if is_hidden_in_stream else 1)
        printed = "".join(traceback.format_exception(problem))
        assert KEY[:6] not in printed and KEY[-4:] not in printed


@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
def test_an_unreachable_endpoint_is_named(mode, closed_port):
    address = f"127.0.0.1:{closed_port}"
    with pytest.raises(ModelError, match=f"{address} cannot be reached"):
        ask(chat_model("m", base_url=f"http://{address}/v1", max_retries=1), mode)


@pytest.mark.parametrize(
    "mode, reply",
    [
        ("invoke", Reply("late", delay=60)),
        ("ainvoke", Reply("late", delay=60)),
        ("stream", Reply("stalls", gap=60, body=" " * 9)),
        ("astream", Reply("stalls", gap=60, body=" " * 9)),
    ],
)
def test_silence_is_a_timeout(mode, reply):
    started = time.monotonic()
    problem, _ = failure(reply, mode, timeout=0.1, max_retries=1)
    assert isinstance(problem, TimeoutError) and "timed out. Tried" in str(problem)
    assert time.monotonic() - started < 30


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("first", [Reply("late", delay=60), Reply("late", gap=60)])
def test_a_timeout_is_retried(mode, first):
    replies = [first, *["On time."] * 6]  # on a busy machine, a retry may time out as well
    message, _, _ = play(replies, mode, timeout=0.5, max_retries=6)
    assert message.text == "On time."


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("reply", [Reply("late", delay=60), Reply("late", gap=60)])
def test_whoever_waits_hears_of_each_retry_after_a_timeout(mode, reply):
    heard = []
    with activity.watching(lambda *news: heard.append(news)):
        failure(PASSING["500"], mode)
        assert heard == []
        problem, _ = failure(reply, mode, timeout=0.1, max_retries=1)
    assert set(heard) == {(activity.TRYING_AGAIN, None)}
    assert f"Tried {len(heard) + 1} times" in str(problem)


@pytest.mark.parametrize(
    "gone",
    [error(404, "no"), error(400, "Model Not Exist"), error(403, "The model x is deprecated")],
)
def test_a_default_model_that_has_gone_names_the_cure(gone):
    with (
        ChatServer([gone]) as server,
        pytest.raises(ModelError, match=r"default for qwen.*--model"),
    ):
        chat_model("qwen", base_url=server.url, api_key=KEY).invoke("hi")


def test_only_a_rate_limit_is_worth_waiting_for():
    assert failure(PASSING["429"])[0].status_code == 429
    assert failure(error(429, "insufficient balance"))[0].status_code is None
