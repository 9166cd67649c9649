"""Routing does not hide what there is room for."""

from pathlib import Path

import pytest
from agents import Shop, calls, play, statuses
from langchain.agents.middleware import wrap_model_call
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import Router, prebuilt_agent
from toolrail.graphs.settings import Settings
from toolrail.models import ScriptedModel
from toolrail.tools import builtin_domains

HANDBOOK = Path(__file__).parents[2] / "examples/handbook"
ORDERS, WEATHER = "where is my order", "weather tomorrow"


def offers(build, domains, *turns, **options):
    model = ScriptedModel(["Done."] * len(turns))
    agent = build(model, domains, checkpointer=InMemorySaver(), **options)
    for turn in turns:
        question, context = (turn, None) if isinstance(turn, str) else turn
        play(agent, question, context=context)
    return [request.tools for request in model.requests]


def own_domains(folder, count):
    tools = ", ".join(f"StructuredTool.from_function(f, name='tool{n}')" for n in range(count))
    (folder / "own.py").write_text(
        "from langchain_core.tools import StructuredTool\nfrom toolrail.tools import Domain\n"
        f"def f() -> str:\n    'Look at the fleet.'\n    return ''\n_all = [{tools}]\n"
        "domains = [Domain('fleet', 'Machines.', _all[:1]), Domain('yard', 'Gates.', _all[1:])]"
    )
    return Settings.from_env(docs=HANDBOOK, tools=[str(folder / "own.py")]).domains()


def test_a_thread_keeps_its_tools_in_order(build, shop):
    first, second, third = offers(build, shop.domains, ORDERS, WEATHER, ORDERS)
    assert first == ["find_order", "refund", "receipt", "open_domain"]
    assert second == third == ["find_order", "refund", "receipt", "forecast"]


def test_a_kept_tool_runs(build, shop):
    model = ScriptedModel(["Yes?", calls(("find_order", {"number": 7})), "Shipped."])
    agent = build(model, shop.domains, checkpointer=InMemorySaver())
    play(agent, ORDERS)
    assert statuses(play(agent, WEATHER)) == ["ok"]


def test_the_oldest_tools_make_room(build, shop):
    router = Router(shop.domains, max_tools=3)
    first, second = offers(build, shop.domains, ORDERS, WEATHER, router=router)
    assert second == [*first[1:3], "forecast", "open_domain"]


@pytest.mark.parametrize("option", ["allowed_domains", "pinned_domains"])
def test_a_runs_options_still_rule(build, shop, option):
    _, second = offers(build, shop.domains, ORDERS, (WEATHER, {option: ["weather"]}))
    assert set(second) - {"open_domain"} == {"forecast"}


@pytest.mark.parametrize(("count", "always"), [(12, True), (13, False)])
def test_documents_and_few_tools_are_always_on_offer(build, tmp_path, count, always):
    [tools] = offers(build, own_domains(tmp_path, count), "明天北京天气怎么样")
    assert {"search_documents", "get_weather"} <= set(tools)
    assert ({"tool0", "tool1"} <= set(tools)) is always


def test_a_search_up_front_still_needs_the_documents_vote(build, tmp_path):
    agent = build(ScriptedModel(["Done."] * 2), own_domains(tmp_path, 2))
    assert play(agent, "What is 12 * 34?")["steps"] == []
    assert play(agent, "年假有几天？")["steps"][0]["tool"] == "search_documents"


@pytest.mark.parametrize(
    ("question", "opens"),
    [
        ("What if a rented van comes back late?", False),
        ("这份合同是谁签的？", False),
        ("货款 6 万逾期 20 天，违约金是多少？", True),
    ],
)
def test_the_sample_penalty_needs_real_evidence_beside_own_tools(shop, question, opens):
    route = Router([*shop.domains, *builtin_domains()]).route(question)
    assert ("contracts" in route.domains) is opens


def test_the_sample_tool_is_not_advertised_beside_ones_own():
    def listed(domains):
        seen = []

        @wrap_model_call
        def look(request, handler):
            seen.extend(tool.description for tool in request.tools)
            return handler(request)

        agent = prebuilt_agent(ScriptedModel(["Hi."]), domains, middleware=[look])
        agent.invoke({"messages": [("user", "Hello")]})
        return "- contracts:" in "".join(seen)

    assert listed(builtin_domains(offline=True))
    assert not listed([*builtin_domains(offline=True), *Shop().domains])
