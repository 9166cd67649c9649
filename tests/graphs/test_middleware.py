"""Our middleware in anyone's create_agent, alone, together, and beside LangChain's own."""

import pytest
from agents import calls, play, statuses
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    TodoListMiddleware,
    ToolRetryMiddleware,
    after_model,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from toolrail.graphs import FuseMiddleware, Limits, RouterMiddleware, prebuilt_agent
from toolrail.models import ScriptedModel

ORDER_TOOLS = ["find_order", "refund", "receipt", "open_domain"]
ASK = "where is my order"


def find(number=7):
    return calls(("find_order", {"number": number}))


@tool
def clock() -> str:
    """Tell the time."""
    raise OSError("stopped")


class Status(BaseModel):
    """Where an order is."""

    number: int


@pytest.fixture(params=["inside", "outside", "between, with the fuses first"])
def stack(request, shop):
    """Builds an agent with other middleware at each place in the stack."""

    def build(model, other, limits=None, **options):
        router, fuses = RouterMiddleware(shop.domains), FuseMiddleware(limits)
        order = {"inside": [router, fuses, other], "outside": [other, router, fuses]}
        middleware = order.get(request.param, [fuses, other, router])
        return create_agent(model, middleware=middleware, **options)

    return build


def test_the_router_alone_hides_and_refuses_only_its_own_closed_tools(shop):
    mode = "ainvoke"  # with no fuses, an async tool needs it
    forecast = ("forecast", {"city": "Oslo"})
    script = [
        calls(forecast, ("teleport", {})),
        calls(("open_domain", {"name": "weather"}), forecast),
    ]
    model = ScriptedModel([*script, "Sun."])
    state = play(
        create_agent(model, [clock], middleware=[RouterMiddleware(shop.domains)]), ASK, mode
    )
    assert model.requests[0].tools == ["clock", *ORDER_TOOLS]
    assert "forecast is closed" in state["messages"][2].text
    assert "forecast" not in state["messages"][3].text
    assert (shop.ran, state["domains"]) == ([("forecast", "Oslo")], ["orders", "weather"])


def test_the_fuses_alone_guard_the_agents_own_tools(shop, mode):
    refund = calls(("refund", {"number": 7, "amount": 5}))
    model = ScriptedModel([calls(("clock", {})), refund, find(), "Done."])
    fuses = FuseMiddleware(Limits(max_steps=3))
    tools = [clock, *shop.orders.tools]
    agent = create_agent(model, tools, middleware=[fuses], checkpointer=InMemorySaver())
    play(agent, ASK, mode)
    assert shop.ran == []
    state = play(agent, Command(resume={"type": "approve"}), mode)
    assert (statuses(state), state["stop_reason"]) == (["error", "ok", "ok"], "max_steps")
    assert [request.tools for request in model.requests[2:]] == [[t.name for t in tools], []]


def test_a_fallback_model_gets_the_open_tools(stack, mode):
    spare = ScriptedModel([find(), "Shipped."])
    broken = ScriptedModel(lambda messages: ConnectionError("down"))
    state = play(stack(broken, ModelFallbackMiddleware(spare)), ASK, mode)
    assert (spare.requests[0].tools, statuses(state)) == (ORDER_TOOLS, ["ok"])


@pytest.mark.parametrize(("place", "tries", "status"), [(1, 2, "ok"), (0, 1, "error")])
def test_a_tool_retry_sees_exceptions_only_inside_the_fuses(place, tries, status, mode):
    tried = []

    @tool
    def flaky() -> str:
        """Fail once."""
        tried.append(1)
        return str(1 / (len(tried) - 1))

    middleware = [FuseMiddleware()]
    middleware.insert(place, ToolRetryMiddleware(initial_delay=0, tools=["flaky"]))
    model = ScriptedModel([calls(("flaky", {})), "Done."])
    state = play(create_agent(model, [flaky], middleware=middleware), ASK, mode)
    assert (len(tried), statuses(state)) == (tries, [status])


def test_a_todo_list_keeps_its_tool_prompt_and_state(stack, mode):
    todos = [{"content": "Find it", "status": "pending"}]
    model = ScriptedModel([calls(("write_todos", {"todos": todos})), "Planned."])
    state = play(stack(model, TodoListMiddleware()), ASK, mode)
    assert model.requests[0].tools == ["write_todos", *ORDER_TOOLS]
    assert "write_todos" in model.requests[0].messages[0].text
    assert (state["todos"], statuses(state)) == (todos, ["ok"])


def test_personal_data_is_redacted_both_ways(stack, mode):
    model = ScriptedModel(["Write to help@example.com."])
    redact = PIIMiddleware("email", apply_to_output=True)
    state = play(stack(model, redact), f"{ASK}, ann@example.com", mode)
    assert "example.com" not in model.requests[0].messages[-1].text + state["messages"][-1].text
    assert state["stop_reason"] == "answered"


def test_an_edit_of_the_request_reaches_the_model(stack):
    @wrap_model_call
    def reword(request, handler):
        return handler(request.override(messages=[HumanMessage("reworded")]))

    model = ScriptedModel(["Fine."])
    play(stack(model, reword), ASK)
    assert [message.text for message in model.requests[0].messages] == ["reworded"]


def test_the_step_limit_holds_while_the_history_is_summarised(stack, mode):
    model = ScriptedModel([*map(find, range(4)), "Enough."])
    writer = ScriptedModel(lambda messages: "Orders were looked up.")
    summarise = SummarizationMiddleware(writer, trigger=("messages", 4), keep=("messages", 2))
    state = play(stack(model, summarise, Limits(max_steps=4)), ASK, mode)
    assert "Orders were looked up." in model.requests[-1].messages[0].text
    assert (state["stop_reason"], state["messages"][-1].text) == ("max_steps", "Enough.")


def test_a_dynamic_prompt_is_the_only_system_message(stack, mode):
    @dynamic_prompt
    def greet(request):
        return f"Serve {request.runtime.context['user']}."

    model = ScriptedModel(["Hello."])
    play(stack(model, greet, system_prompt="Static."), ASK, mode, context={"user": "Ann"})
    assert [message.text for message in model.requests[0].messages] == ["Serve Ann.", ASK]


@pytest.mark.parametrize(("number", "ending"), [(7, "return_direct"), (-1, "answered")])
def test_an_after_model_hook_beside_a_return_direct_tool(stack, mode, number, ending):
    seen = []
    hook = after_model(lambda state, runtime: seen.append(1), name="watch")
    model = ScriptedModel([calls(("receipt", {"number": number})), "There is no such order."])
    state = play(stack(model, hook), ASK, mode)
    assert state["stop_reason"] == ending
    assert len(seen) == len(model.requests) == (1 if number > 0 else 2)


def test_a_turn_that_other_middleware_ends_is_still_recorded(stack):
    state = play(stack(ScriptedModel([find()]), ModelCallLimitMiddleware(run_limit=1)), ASK)
    assert (statuses(state), state["stop_reason"]) == (["ok"], "stopped")


@pytest.mark.parametrize("max_steps", [1, 8])
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_structured_output_also_at_the_step_limit(shop, mode, strategy, max_steps):
    def last(number):
        as_call = calls(("Status", {"number": number}))
        return as_call if strategy is ToolStrategy else f'{{"number": {number}}}'

    agent = prebuilt_agent(
        ScriptedModel([find(7), last(7), find(8), last(8)]),
        shop.domains,
        response_format=strategy(Status),
        limits=Limits(max_steps=max_steps),
        checkpointer=InMemorySaver(),
    )
    for number in (7, 8):
        state = play(agent, ASK, mode)
        assert state["structured_response"] == Status(number=number)
        assert state["stop_reason"] == ("answered" if max_steps > 1 else "max_steps")


def test_a_wrong_structured_answer_is_asked_for_again_within_the_limits(shop):
    model = ScriptedModel(lambda messages: calls(("Status", {"number": "seven"})))
    state = play(prebuilt_agent(model, shop.domains, response_format=ToolStrategy(Status)), ASK)
    assert (state["stop_reason"], len(model.requests)) == ("repeated_calls", 4)


def test_a_model_by_name_a_system_message_and_a_name(build, shop, serve):
    server = serve(["Hello."])
    agent = build("scripted", shop.domains, system_prompt=SystemMessage("Be brief."), name="clerk")
    assert (play(agent, "hello")["messages"][-1].name, agent.name) == ("clerk", "clerk")
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
