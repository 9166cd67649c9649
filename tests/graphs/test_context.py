"""The user's own context, state, store and tools, on both graphs, also inside another graph."""

import operator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Any

import pytest
from agents import alone, calls, play, statuses
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from toolrail.graphs import Context
from toolrail.models import ScriptedModel


@dataclass
class Caller:
    allowed_domains: tuple[str, ...] | None = None
    user: str = "ann"
    driver: str = "Bob"


class Checked(BaseModel):
    allowed_domains: set[str]


class Typed(TypedDict):
    allowed_domains: list[str]


def reaching_for_orders():
    order = ("find_order", {"number": 7})
    return ScriptedModel([calls(order, ("open_domain", {"name": "orders"})), calls(order), "No."])


def within_a_parent(agent, checkpointer=None, **options):
    parent = StateGraph(MessagesState, **options).add_node("agent", agent)
    return parent.add_edge(START, "agent").compile(checkpointer)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("schema", "context"),
    [
        (None, {"allowed_domains": ["weather"], "user": "ann"}),
        (None, Context(allowed_domains=["weather"])),
        (None, Caller(("weather",))),
        (None, SimpleNamespace(allowed_domains=[])),
        (Caller, {"allowed_domains": ["weather"]}),
        (Checked, Checked(allowed_domains={"weather"})),
        (Typed, {"allowed_domains": ["weather"]}),
    ],
)
def test_a_limit_holds_in_any_form_of_context(build, shop, schema, context, nested):
    model = reaching_for_orders()
    agent = build(model, shop.domains, context_schema=None if nested else schema)
    agent = within_a_parent(agent, context_schema=schema) if nested else agent
    assert play(agent, "where is my order", context=context)["messages"][-1].text == "No."
    assert shop.ran == []
    assert not any("find_order" in request.tools for request in model.requests)


def test_a_sub_agent_keeps_its_callers_limit(build, shop, mode):
    inner = build(reaching_for_orders(), shop.domains)

    @tool
    def delegate(question: str) -> str:
        """Ask a colleague."""
        return inner.invoke({"messages": [("user", question)]})["messages"][-1].text

    model = ScriptedModel([calls(("delegate", {"question": "where is my order"})), "Done."])
    outer = build(model, alone(delegate))
    state = play(outer, "ask", mode, context={"allowed_domains": ["office"]})
    assert (state["steps"][0]["result"], shop.ran) == ("No.", [])


@pytest.mark.parametrize("as_tool", [False, True])
def test_an_approval_passes_through_the_parent(build, shop, mode, as_tool):
    refund = calls(("refund", {"number": 7, "amount": 5}))
    inner = build(ScriptedModel([refund, "Refunded."]), shop.domains)

    @tool
    def delegate() -> str:
        """Ask a colleague."""
        return inner.invoke({"messages": [("user", "refund my order")]})["messages"][-1].text

    boss = ScriptedModel([calls(("delegate", {})), "Refunded."])
    parent = within_a_parent(inner, InMemorySaver())
    parent = create_agent(boss, [delegate], checkpointer=InMemorySaver()) if as_tool else parent
    play(parent, "refund my order", mode)
    assert shop.ran == []
    state = play(parent, Command(resume={"type": "approve"}), mode)
    assert (state["messages"][-1].text, shop.ran) == ("Refunded.", [("refund", 7, 5)])


def test_a_resume_can_narrow_the_limit(build, shop):
    model = ScriptedModel([calls(("refund", {"number": 7, "amount": 5})), "No."])
    agent = build(model, shop.domains, checkpointer=InMemorySaver())
    play(agent, "refund my order")
    state = play(agent, Command(resume={"type": "approve"}), context={"allowed_domains": []})
    assert (statuses(state), shop.ran) == (["not_allowed"], [])


def test_a_tool_gets_the_context_and_store_and_updates_the_state(build, mode):
    class Basket(AgentState):
        items: Annotated[list[str], operator.add]

    @tool
    def add(item: str, runtime: ToolRuntime[Caller]) -> Command:
        """Put an item in the basket."""
        runtime.store.put(("baskets",), runtime.context.user, {"had": runtime.state["items"]})
        done = ToolMessage("Added.", tool_call_id=runtime.tool_call_id)
        return Command(update={"items": [item], "messages": [done]})

    store = InMemoryStore()
    model = ScriptedModel([calls(("add", {"item": "tea"}), ("add", {"item": "rice"})), "Done."])
    agent = build(model, [add], context_schema=Caller, state_schema=Basket, store=store)
    state = play(agent, {"messages": [("user", "add")], "items": ["salt"]}, mode, context=Caller())
    assert (state["items"], statuses(state)) == (["salt", "tea", "rice"], ["ok", "ok"])
    assert store.get(("baskets",), "ann").value == {"had": ["salt"]}


def test_a_dict_context_needs_no_schema(build):
    def whoami(runtime: ToolRuntime[Any]) -> str:
        """Say who is asking."""
        return f"{runtime.context['user_id']} {runtime.context.get('team', 'alone')}"

    agent = build(ScriptedModel([calls(("whoami", {})), "Done."]), [whoami])
    assert play(agent, "who", context={"user_id": "u7"})["steps"][0]["result"] == "u7 alone"


def test_tools_may_stand_beside_domains(build, shop):
    def greet(name: str) -> str:
        """Greet a guest."""
        return f"Hello, {name}."

    model = ScriptedModel([calls(("greet", {"name": "Ann"})), "Done."])
    assert statuses(play(build(model, [shop.weather, greet]), "greet the guest")) == ["ok"]
    with pytest.raises(ValueError, match="list of domains or tools"):
        build(model, shop.weather)


def test_an_argument_may_be_named_config(build, mode):
    def plain(config: str, run: RunnableConfig) -> str:
        """Load a configuration."""
        return f"{config} in thread {run['configurable']['thread_id']}"

    @tool
    async def decorated(config: dict) -> str:
        """Load a configuration."""
        return config["name"]

    both = calls(("plain", {"config": "a"}), ("decorated", {"config": {"name": "b"}}))
    state = play(build(ScriptedModel([both, "Done."]), [plain, decorated]), "load", mode)
    assert [step["result"] for step in state["steps"]] == ["a in thread 1", "b"]
