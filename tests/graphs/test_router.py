import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.tools import StructuredTool, tool

from toolrail.graphs import Router
from toolrail.tools import Domain, builtin_domains


def domain(name, description, examples=(), **options):
    only_tool = StructuredTool.from_function(lambda: "", name="run", description=description)
    return Domain(name, description, [only_tool], examples, **options)


ORDERS = domain("orders", "Look up and refund orders.")
WEATHER = domain("weather", "Get the weather for a city.")
TINY = Router([ORDERS, WEATHER])
BUILTIN = Router(builtin_domains())


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("What's the weather in Tokyo?", "travel"),
        ("北京天气怎么样", "travel"),
        ("台北天氣如何", "travel"),
        ("ＷＥＡＴＨＥＲ ｉｎ Ｏｓｌｏ", "travel"),
        ("wether forcast for Oslo", "travel"),
        ("你好，北京天气", "travel"),
        ("3+5", "calculation"),
        ("1234*5678等于多少", "calculation"),
        ("Thanks! Search the web for tea", "web"),
    ],
)
def test_a_clear_request_opens_one_domain(query, name):
    route = BUILTIN.route(query)
    assert route.domains == [name]
    assert list(route.scores) == ["calculation", "contracts", "travel", "web"]
    assert max(route.scores, key=route.scores.get) == name


def test_it_learns_from_names_arguments_and_examples():
    @tool
    def sendInvoice(customer: str) -> str:
        """Do it."""

    sendInvoice.metadata = {"examples": "给客户开发票"}
    router = Router([ORDERS, WEATHER, Domain("billing", "", [sendInvoice], ["charge them"])])
    for query in ["invoices", "which customer?", "我要开发票", "charging", "billing"]:
        assert router.route(query).domains == ["billing"], query


def test_the_words_that_decided():
    assert TINY.route("Could you please refund my shoes").words == {"orders": ["refund"]}
    assert BUILTIN.route("拉萨天气").words == {"travel": ["天气"]}
    assert TINY.route("and Paris?", ["weather in Rome"]).words["weather"] == ["(earlier turn)"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("查上海天气，再算 50 万逾期 60 天的违约金", {"travel", "contracts"}),
        (
            "Get the weather in Rome, calculate 12*7 and search the news",
            {"travel", "calculation", "web"},
        ),
        (
            "客户拖欠货款已经逾期很久，合同的违约金和滞纳金是多少；顺便看看天气",
            {"contracts", "travel"},
        ),
    ],
)
def test_each_part_of_a_request_gets_its_domain(query, names):
    assert names <= set(BUILTIN.route(query).domains)


@pytest.mark.parametrize(
    "query",
    [
        "",
        " \n",
        "👍",
        "Hi!",
        "hello there",
        "Good morning, how are you?",
        "OK, thanks a lot. Bye!",
        "你好",
        "您好呀！",
        "早上好",
        "好的，没有问题了，谢谢你",
        "謝謝",
        "在吗？",
    ],
)
def test_small_talk_opens_nothing(query):
    assert BUILTIN.route(query).domains == []
    assert BUILTIN.route(query, ["北京天气怎么样"]).domains == []


def test_small_talk_opens_a_domain_that_was_taught_it():
    router = Router([ORDERS, domain("reception", "Welcome guests.", ["hello there"])])
    assert router.route("hi").domains == ["reception"]
    assert router.route("").domains == []


@pytest.mark.parametrize("query", ["where is my parcel", "我的包裹呢", "what is the time", "zzz"])
def test_a_request_that_matches_nothing_is_not_left_with_nothing(query):
    assert set(TINY.route(query).domains) == {"orders", "weather"}
    assert len(BUILTIN.route("qqq zzz").domains) == 3


@pytest.mark.parametrize(
    ("history", "query", "name"),
    [
        (["北京今天天气怎么样"], "那明天呢？", "travel"),
        (["北京今天天气怎么样", "那明天呢？", "谢谢"], "拉萨呢", "travel"),
        (["合同100万逾期30天违约金多少"], "那60天呢", "contracts"),
        (["What's the weather in Paris?"], "what about Rome?", "travel"),
        (["Search the web for tea"], "yes", "web"),
        (["Search the web for tea"], "好的", "web"),
        ("Search the web for tea", "ok", "web"),
        (["北京天气怎么样"] * 5, "帮我算一下 35 乘以 12", "calculation"),
        (["What's the weather in Paris?"], "and the overdue penalty?", "contracts"),
        (["Calculate 12*7", "What's the weather in Paris?"], "and in Lima?", "travel"),
    ],
)
def test_follow_ups_and_changes_of_subject(history, query, name):
    assert BUILTIN.route(query, history).domains[0] == name


def test_a_clear_new_subject_closes_the_old_one_unless_it_points_back():
    assert TINY.route("refund order 7", ["weather in Paris"]).domains == ["orders"]
    assert TINY.route("the weather there", ["find order 7"]).domains == ["weather", "orders"]


def test_allowed_limits_what_opens_and_the_scores():
    route = BUILTIN.route("weather in Oslo and 12*7", allowed=["web", "calculation"])
    assert route.domains == ["calculation"] and "travel" not in route.scores
    assert BUILTIN.route("weather", allowed=[]).domains == []
    with pytest.raises(ValueError, match="no domain 'wether'"):
        BUILTIN.route("weather", allowed=["wether"])


@pytest.mark.parametrize("query", ["", "hello", "weather in Oslo"])
def test_a_lone_domain_is_always_open(query):
    assert Router([ORDERS]).route(query).domains == ["orders"]
    assert TINY.route(query, allowed=["orders"]).domains == ["orders"]


def test_domains_that_cannot_be_routed():
    with pytest.raises(ValueError, match="no domains"):
        Router([])
    with pytest.raises(ValueError, match="named 'orders'"):
        Router([ORDERS, ORDERS])


def test_domains_without_a_word():
    blank = [Domain(name, "", [StructuredTool(name="_", args_schema={})]) for name in "!?"]
    assert Router(blank).route("anything").domains == ["!", "?"]


def test_a_request_is_found_at_either_end_of_a_long_paste():
    paste = "lorem ipsum " * 10_000
    assert TINY.route(f"Refund this order: {paste}").domains[0] == "orders"
    assert TINY.route(f"{paste}. What is the weather?").domains[0] == "weather"


def test_many_domains_that_differ_only_in_how_shared_words_combine():
    rng = random.Random(0)
    words = ["".join(rng.choices("bcdfgklmnprstvz", k=7)) for _ in range(40)]
    pairs = [(service, thing) for service in words[:20] for thing in words[20:]]
    router = Router([domain(f"d{i}", f"{a} {b}") for i, (a, b) in enumerate(pairs)])
    for i in rng.sample(range(len(pairs)), 50):
        assert router.route(" ".join(pairs[i])).domains[0] == f"d{i}"


def test_any_text_gives_a_sound_route_in_any_thread():
    rng = random.Random(0)
    pieces = [
        *"天气呢，。它 \n\0\ud800+-%_é٣²ก👍",
        "and ",
        "hi ",
        "weather ",
        "7",
        "2025-01-02",
        "a" * 99,
    ]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(400)]
    histories = [rng.sample(texts, rng.randrange(4)) for _ in texts]
    routes = list(map(BUILTIN.route, texts, histories))
    for route in routes:
        scores = [route.scores[name] for name in route.domains]
        assert len(scores) <= 3 and scores == sorted(scores, reverse=True)
        assert all(0 <= score < 5 for score in route.scores.values())
        assert list(route.words) == route.domains
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(BUILTIN.route, texts, histories)) == routes


def test_the_router_loads_no_graph_library():
    code = "import sys; from toolrail.graphs import Router; sys.exit('langgraph' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("query", ["How much is a red plate?", "How much does a blue mug cost?"])
def test_a_domain_without_examples_opens_when_nothing_is_clear(query):
    router = Router([domain("shop", "Get the price of a product in dollars."), *builtin_domains()])
    assert "shop" in router.route(query).domains
    assert router.route("What is 37 times 48?").domains == ["calculation"]


def test_a_forbidden_domain_moves_no_score():
    secret = Domain("layoffs", "Weather the storm.", builtin_domains()[0].tools, ["rain tomorrow"])
    allowed = [domain.name for domain in builtin_domains()]
    question = "Will it rain tomorrow, and what is 15% of 80?"
    among_all = Router([*builtin_domains(), secret]).route(question, allowed=allowed)
    assert among_all == Router(builtin_domains()).route(question)
