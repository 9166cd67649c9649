"""What the router takes besides words: the documents' vote, embeddings and a chat model."""

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.tools import StructuredTool

from toolrail.graphs import Router, handbuilt_agent, prebuilt_agent
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain, builtin_domains, knowledge_domain


def domain(name, description, **options):
    only_tool = StructuredTool.from_function(
        lambda: "", name=f"use_{len(name)}", description=description
    )
    return Domain(name, description, [only_tool], **options)


DOMAINS = [
    domain("orders", "Look up and refund orders."),
    domain("weather", "Get the weather for a city."),
    domain("mail", "Send an email."),
    domain("mail, old", "Read the archive."),
]


def with_vote(evidence):
    return Router([*DOMAINS, domain("docs", "The handbook.", evidence=evidence)])


def test_documents_open_their_domain_for_a_subject_that_no_example_has(tmp_path):
    with KnowledgeBase(tmp_path / "index.db") as kb:
        router = Router([*builtin_domains(), knowledge_domain(kb)])
        question = "How often is the zeppelin hangar inspected?"
        kb.add_documents([Document("The zeppelin hangar is inspected every spring.")])
        route = router.route(question)
        assert route.domains[0] == "knowledge" and "(documents)" in route.words["knowledge"]
        assert router.route("and who by?", [question]).domains[0] == "knowledge"
        assert router.route("What's the weather in Oslo?").domains == ["travel"]
        both = router.route(f"{question} Also calculate 12*7")
        assert {"knowledge", "calculation"} <= set(both.domains)


@pytest.mark.parametrize(
    ("vote", "query", "opened"),
    [
        (0.5, "zeppelin", ["docs"]),
        (1.0, "refund order", ["orders", "docs"]),
        (0.7, "refund order", ["orders", "docs"]),
        (0.55, "refund order", ["orders"]),
        (0.3, "zeppelin", ["docs", "orders", "weather"]),
        (float("nan"), "refund order", ["orders"]),
        (1e9, "refund order", ["orders", "docs"]),
        (1.0, "hello", []),
    ],
)
def test_the_weight_of_a_vote(vote, query, opened):
    assert with_vote(lambda _: vote).route(query).domains == opened


def test_documents_that_are_not_allowed_are_not_read():
    asked = []
    with_vote(asked.append).route("zeppelin", ["hangar"], allowed=["orders", "mail"])
    assert asked == []


class Concepts(Embeddings):
    """Two languages on the same axes, with a large part common to all texts, as in real models."""

    AXES = (("weather", "下雨"), ("refund", "退钱"), ("email", "写信"), ("archive",))

    def __init__(self):
        self.seen, self.fault = [], None

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        self.seen.append(text)
        if isinstance(self.fault, Exception):
            raise self.fault
        return self.fault or [3, *(any(word in text for word in axis) for axis in self.AXES)]


def test_embeddings_cross_languages_and_embed_each_text_once():
    embeddings = Concepts()
    router = Router(DOMAINS, embeddings)
    assert embeddings.seen == []
    route = router.route("会下雨吗")
    assert route.domains == ["weather"] and route.words == {"weather": ["(meaning)"]}
    assert router.route("那明天呢？", ["会下雨吗"]).domains[0] == "weather"
    assert router.route("给我退钱", ["会下雨吗"]).domains == ["orders"]
    assert len(embeddings.seen) == len(set(embeddings.seen))


@pytest.mark.parametrize("fault", [OSError("no network"), [float("nan")] * 5])
def test_failing_embeddings_leave_the_words_and_are_tried_again(fault, caplog):
    embeddings = Concepts()
    embeddings.fault = fault
    router = Router(DOMAINS, embeddings)
    turns = "and then?", ["refund order 7", "and then?"]
    assert router.route(*turns) == Router(DOMAINS).route(*turns)
    assert caplog.text.count("without the embeddings") == 1
    embeddings.fault = None
    assert router.route("会下雨吗").domains == ["weather"]


def test_a_failing_vote_is_left_out(caplog):
    assert with_vote(lambda _: 1 / 0).route("refund order").domains == ["orders"]
    assert "vote of docs: division by zero" in caplog.text


@pytest.mark.parametrize(
    ("reply", "opened"),
    [
        ("mail", ["mail"]),
        (" **Mail**.\n", ["mail"]),
        ("mail, old", ["mail, old"]),
        ("weather，orders", ["weather", "orders"]),
        ('```json\n["mail", "weather"]\n```', ["mail", "weather"]),
        ("1. mail\n2. nothing\n3. weather", ["mail", "weather"]),
        ("- mail: it sends email", ["mail"]),
        ("<think>orders, or weather?</think>mail", ["mail"]),
        ("Answer: weather and mail", ["weather", "mail"]),
    ],
)
def test_when_unsure_it_asks_the_model(reply, opened):
    model = ScriptedModel([reply])
    route = Router(DOMAINS, model=model).route("ping Bob", ["qqq"])
    assert route.domains == opened
    assert max(route.scores, key=route.scores.get) == opened[0]
    assert "(chat model)" in route.words[opened[0]]
    [request] = model.requests
    assert request.tools == []
    assert all(text in request.messages[0].text for text in ("ping Bob", "qqq", "Send an email."))


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "none",
        "gmail",
        "This is not about mail at all",
        "<think>mail",
        TimeoutError("slow"),
        "orders, weather, mail, old, mail",
    ],
)
def test_a_useless_reply_leaves_its_own_ranking(reply):
    route = Router(DOMAINS, model=ScriptedModel([reply])).route("ping Bob")
    assert route == Router(DOMAINS).route("ping Bob")


def test_the_model_is_not_asked_when_sure():
    model = ScriptedModel([])
    router = Router(DOMAINS, model=model)
    for query in ("refund order 7", "hello", "refund order 7 and send an email"):
        router.route(query)
    router.route("ping Bob", allowed=["mail"])
    assert model.requests == []


def test_the_model_neither_sees_nor_opens_what_is_not_allowed():
    model = ScriptedModel(["weather"])
    route = Router(DOMAINS, model=model).route("ping Bob", allowed=["orders", "mail"])
    assert set(route.domains) == {"orders", "mail"}
    assert "weather" not in model.requests[0].messages[0].text


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
def test_the_models_choice_stays_out_of_the_message_stream(build):
    model = ScriptedModel(["mail", "Done."])
    agent = build(model, DOMAINS, router=Router(DOMAINS, model=model))
    stream = agent.stream({"messages": [("user", "ping Bob")]}, stream_mode="messages")
    assert "".join(message.text for message, _ in stream) == "Done."
    assert len(model.requests) == 2
