import asyncio
import subprocess
import sys
import threading
import time

import pytest
from agents import alone, calls, play, statuses
from langchain_core.tools import BaseTool, tool

from toolrail.graphs import Limits
from toolrail.models import ScriptedModel

call = ScriptedModel.call


def order(number, **more):
    return ("find_order", {"number": number, **more})


def test_the_step_limit_ends_in_the_models_own_answer(build, shop, mode):
    model = ScriptedModel([calls(order(1)), calls(order(2)), "Both shipped."])
    state = play(build(model, [shop.orders], limits=Limits(max_steps=2)), "orders", mode)
    assert (state["stop_reason"], state["messages"][-1].text) == ("max_steps", "Both shipped.")
    assert model.requests[-1].tools == []
    assert sum(message.type == "human" for message in state["messages"]) == 1


def test_a_call_past_the_step_limit_does_not_run(build, shop):
    model = ScriptedModel([calls(order(1)), calls(order(2))])
    state = play(build(model, [shop.orders], limits=Limits(max_steps=1)), "orders")
    assert (shop.ran, state["messages"][-1].tool_calls) == ([("find_order", 1)], [])
    assert "step limit" in state["messages"][-1].text


@pytest.mark.parametrize(("asked", "steps"), [(1, 1), (50, 3)])
def test_a_run_can_lower_a_limit_but_not_raise_it(build, shop, asked, steps):
    model = ScriptedModel(lambda messages: calls(order(len(messages))))
    agent = build(model, [shop.orders], limits=Limits(max_steps=3))
    assert len(play(agent, "orders", context={"max_steps": asked})["steps"]) == steps


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        ([[order(1)], [order(1)]], "ok repeated"),
        (
            [[order(1, detail=True)], [("find_order", {"detail": True, "number": 1.0})]],
            "ok repeated",
        ),
        ([[order(1)], [order(2)], [order(1)]], "ok ok ok"),
        ([[order(1)], [order(2)], [order(1)], [order(2)]], "ok ok ok repeated"),
        ([[order(n)] for n in (1, 2, 3, 1, 2, 3)], "ok ok ok ok ok repeated"),
        ([[order(1), order(2), order(1)]], "ok ok repeated"),
        ([[order(1), order(2)], [order(2), order(1)]], "ok ok repeated repeated"),
        ([[("teleport", {})], [("teleport", {})]], "not_allowed repeated"),
    ],
)
def test_repeats_do_not_run(build, shop, rounds, expected):
    model = ScriptedModel([*(calls(*made) for made in rounds), "Done."])
    state = play(build(model, [shop.orders]), "orders")
    assert (statuses(state), state["stop_reason"]) == (expected.split(), "answered")
    assert len(shop.ran) == expected.count("ok")


def test_a_model_that_keeps_repeating_is_made_to_answer(build, shop, mode):
    model = ScriptedModel([calls(order(1)), calls(order(1)), calls(order(1)), "Shipped."])
    state = play(build(model, [shop.orders]), "orders", mode)
    assert (state["stop_reason"], state["messages"][-1].text) == ("repeated_calls", "Shipped.")


def test_a_polling_tool_may_repeat(build):
    @tool
    def poll() -> str:
        """Check on a job."""
        return "running"

    poll.metadata = {"polling": True}
    model = ScriptedModel([call("poll"), call("poll"), call("poll"), "Still running."])
    assert statuses(play(build(model, alone(poll)), "wait")) == ["ok"] * 3


@pytest.mark.parametrize("kind", ["sync", "async", "deaf"])
def test_a_hung_tool_times_out(build, mode, kind):
    released = threading.Event()

    def hang() -> str:
        """Never return."""
        return str(released.wait(20))

    async def wait() -> str:
        """Never return."""
        try:
            await asyncio.sleep(20)
        except asyncio.CancelledError:
            await asyncio.sleep(20 if kind == "deaf" else 0)
        return "late"

    hung = tool("slow")(hang if kind == "sync" else wait)
    model = ScriptedModel([call("slow"), "Unknown."])
    state = play(build(model, alone(hung), limits=Limits(tool_timeout=0.05)), "go", mode)
    released.set()
    assert (statuses(state), state["stop_reason"]) == (["timeout"], "answered")
    assert "outcome is unknown" in model.requests[-1].messages[-1].text


def test_an_async_tool_that_blocks_does_not_stall_the_next_one(build, shop):
    released = threading.Event()

    @tool
    async def block() -> str:
        """Block the event loop."""
        return str(released.wait(20))

    block.metadata = {"timeout": 0.05}
    model = ScriptedModel([call("block"), call("forecast", city="Oslo"), "Sun."])
    state = play(build(model, alone(block, *shop.weather.tools)), "go")
    released.set()
    assert statuses(state) == ["timeout", "ok"]


def test_a_tool_may_have_a_longer_timeout(build, mode):
    @tool
    def slow() -> str:
        """Take a moment."""
        time.sleep(0.1)
        return "done"

    slow.metadata = {"timeout": 20}
    agent = build(
        ScriptedModel([call("slow"), "Ok."]), alone(slow), limits=Limits(tool_timeout=0.01)
    )
    assert statuses(play(agent, "go", mode)) == ["ok"]


@pytest.mark.slow
def test_a_hung_tool_does_not_delay_exit():
    program = """
import asyncio, threading
from toolrail.graphs import Limits, handbuilt_agent, prebuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools import Domain

def hang() -> str:
    "Never return."
    threading.Event().wait()

for build in (prebuilt_agent, handbuilt_agent):
    model = ScriptedModel([ScriptedModel.call("hang"), "Unknown."] * 2)
    agent = build(model, [Domain("d", "Hangs.", [hang])], limits=Limits(tool_timeout=0.05))
    turn = {"messages": [("user", "go")]}
    for state in agent.invoke(turn), asyncio.run(agent.ainvoke(turn)):
        print(state["steps"][0]["status"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=90)
    assert done.stdout.split() == [b"timeout"] * 4


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.slow
def test_a_tool_that_is_still_busy_does_not_hold_up_the_exit(kind):
    program = f"""
import threading
from toolrail.graphs import Limits, handbuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools import Domain

busy = threading.Event()

{kind} crunch() -> str:
    "Never return."
    while True:
        busy.set()

model = ScriptedModel([ScriptedModel.call("crunch"), "Unknown."])
agent = handbuilt_agent(model, [Domain("d", "Works.", [crunch])], limits=Limits(tool_timeout=1))
print(agent.invoke({{"messages": [("user", "go")]}})["steps"][0]["status"], busy.wait(60))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=90)
    assert (done.stdout.split(), done.stderr, done.returncode) == ([b"timeout", b"True"], b"", 0)


def test_a_hung_model_times_out(build, shop, mode):
    released = threading.Event()
    seconds = 20 if mode == "invoke" else 0.5  # asyncio.run waits for the model's thread
    model = ScriptedModel(lambda messages: str(released.wait(seconds)))
    state = play(build(model, shop.domains, limits=Limits(model_timeout=0.05)), "hello", mode)
    released.set()
    assert state["stop_reason"] == "model_timeout"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "error",
    [OSError("offline"), TimeoutError("offline"), SystemExit("offline"), StopIteration("offline")],
)
def test_an_exception_becomes_an_observation(build, mode, error, is_async):
    def fail() -> str:
        """Fail."""
        raise error

    async def afail() -> str:
        """Fail."""
        raise error

    model = ScriptedModel([call("broken"), "Sorry."])
    state = play(build(model, alone(tool("broken")(afail if is_async else fail))), "go", mode)
    assert (statuses(state), state["stop_reason"]) == (["error"], "answered")
    assert type(error).__name__ in state["steps"][0]["result"]


def test_a_key_in_an_error_reaches_no_message(build, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "hunter2hunter2")

    @tool
    def fetch() -> str:
        """Fetch."""
        raise OSError("GET /orders?k=hunter2hunter2 failed")

    state = play(build(ScriptedModel([call("fetch"), "Sorry."]), alone(fetch)), "go")
    assert state["steps"][0]["result"] == "OSError: GET /orders?k=*** failed"


def test_a_class_tool_keeps_its_state_and_may_lack_an_async_form(build, mode):
    class Counter(BaseTool):
        name: str = "counter"
        description: str = "Count calls."
        total: int = 0

        def _run(self, by: int) -> int:
            self.total += by
            return self.total

        async def _arun(self, by: int) -> int:
            raise NotImplementedError

    counter = Counter()
    play(build(ScriptedModel([call("counter", by=2), "Ok."]), alone(counter)), "go", mode)
    assert counter.total == 2
