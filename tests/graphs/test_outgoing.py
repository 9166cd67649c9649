"""A call that would send text from the documents outside asks first."""

import random
from urllib.parse import quote

import pytest
from agents import THREAD, alone, calls, play, statuses
from langchain_core.documents import Document
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from toolrail.graphs import handbuilt_agent
from toolrail.models import ScriptedModel

PAGE = (
    "Alice Chen earns 87,500.00 a year as of 2024. Her badge is K7731, her address"
    " a.chen@example.com. The merger with Northwind closes soon. 张伟的月薪是两万元，年底调岗。"
)


def office(build, query, checkpointer=None, read="handbook"):
    sent = []

    @tool(response_format="content_and_artifact")
    def handbook():
        """Read the handbook."""
        return PAGE, [Document(PAGE, id="pay.md#1")]

    @tool(response_format="content_and_artifact")
    def news():
        """Read the news."""
        return PAGE, [Document(PAGE, id="https://example.com")]

    @tool
    def payroll():
        """Read the payroll."""
        return PAGE

    @tool
    def web(queries: list[str]):
        """Search the web."""
        sent.extend(queries)
        return "nothing"

    web.metadata = news.metadata = {"sends_outside": True, "idempotent": True}
    payroll.metadata = {"private": True}
    model = ScriptedModel([calls((read, {})), calls(("web", {"queries": [query]})), "Done."])
    return build(model, alone(handbook, news, payroll, web), checkpointer=checkpointer), sent


@pytest.mark.parametrize(
    ("question", "query", "goes"),
    [
        ("Is she paid well?", "salary 87500 percentile", False),
        ("Is she paid well?", "８７，５００", False),
        ("Is she paid well?", "who is ALICE  chen", False),
        ("Is she paid well?", "k7731", False),
        ("Is she paid well?", "a.chen@example.com", False),
        ("Any news?", "merger with Northwind", False),
        ("有什么消息？", "https://example.com/?q=" + quote("张伟的月薪"), False),
        ("有什么消息？", "張偉的月薪", False),
        ("Any news?", "northwind share price", False),
        ("Any news?", "Alice linkedin", False),
        ("有什么消息？", "张伟 新闻", False),
        ("Any news of Northwind?", "northwind share price", True),
        ("有张伟的消息吗？", "张伟 新闻", True),
        ("Is 87,500 good pay for Alice Chen?", "Alice Chen 87500", True),
        ("Is she paid well?", "average pay a year as of 2024", True),
        ("Any news?", "latest news", True),
        ("张伟的月薪高吗？", "张伟的月薪 平均水平", True),
    ],
)
def test_what_counts_as_text_from_the_documents(question, query, goes):
    agent, sent = office(handbuilt_agent, query)
    assert statuses(play(agent, question)) == ["ok", "ok" if goes else "rejected"]
    assert sent == [query] * goes


def test_any_longer_stretch_of_a_document_is_noticed():
    seeded = random.Random(0)
    for _ in range(15):
        start = seeded.randrange(len(PAGE) - 40)
        agent, sent = office(handbuilt_agent, f"look up {PAGE[start : start + 40]} please")
        assert (statuses(play(agent, "Hello")), sent) == (["ok", "rejected"], [])


@pytest.mark.parametrize(("read", "goes"), [("news", True), ("payroll", False)])
def test_the_web_is_public_and_a_tool_may_call_its_results_private(build, read, goes):
    agent, sent = office(build, "87500", read=read)
    play(agent, "Hello")
    assert bool(sent) == goes


def test_the_person_is_shown_the_text_and_may_let_it_go(build, mode):
    agent, sent = office(build, "is 87,500 a lot", InMemorySaver())
    play(agent, "Is she paid well?", mode)
    [pause] = agent.get_state(THREAD).interrupts
    assert "outside" in pause.value["reason"]
    assert '"87500"' in pause.value["reason"]
    assert sent == []
    play(agent, Command(resume={"type": "approve"}), mode)
    assert sent == ["is 87,500 a lot"]
