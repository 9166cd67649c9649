"""The `native` driver on llama.cpp, which the default model uses.

SmolLM3 stands in for that model. Its own template drops its calls, so it gets one that shows them.
"""

from functools import partial

import pytest
from langchain_core.tools import tool

from toolrail.graphs import handbuilt_agent
from toolrail.models import chat_model
from toolrail.models.embedded import loading
from toolrail.models.embedded.chat_model import EmbeddedModel
from toolrail.models.embedded.choice import FALLBACK, at_hand

pytestmark = pytest.mark.slow

TEMPLATE = r"""
{{- '<|im_start|>system\n' }}
{%- if messages[0].role == 'system' %}{{ messages[0].content + '\n\n' }}{% endif %}
{%- if tools %}
    {{- '### Tools\n\nYou may call these functions:\n<tools>\n' }}
    {%- for tool in tools %}{{ tool | tojson }}{{ '\n' }}{% endfor %}
    {{- '</tools>\n\nWrite each call as:\n<tool_call>\n' }}
    {{- '{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>' }}
{%- endif %}
{{- '<|im_end|>\n' }}
{%- for message in messages %}
    {%- if message.role == 'user' %}
        {{- '<|im_start|>user\n' + message.content + '<|im_end|>\n' }}
    {%- elif message.role == 'tool' %}
        {{- '<|im_start|>user\n<tool_response>\n' + message.content }}
        {{- '\n</tool_response><|im_end|>\n' }}
    {%- elif message.role == 'assistant' %}
        {{- '<|im_start|>assistant\n<think>\n\n</think>\n' + (message.content or '') }}
        {%- for call in message.tool_calls or [] %}
            {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
            {{- call.function.arguments | tojson }}{{ '}\n</tool_call>' }}
        {%- endfor %}
        {{- '<|im_end|>\n' }}
    {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n<think>\n\n</think>\n' }}{% endif %}
"""


@tool
def locker_code(locker: int) -> str:
    """Look up the code of a locker."""
    return f"The code of locker {locker} is 4471."


def test_a_template_that_shows_calls_gets_the_native_driver_and_a_whole_turn(tmp_path, monkeypatch):
    weights = at_hand(FALLBACK)
    if not weights:
        pytest.skip(f"It needs {FALLBACK}, which is 6 GB. Ask one question with it to fetch it.")
    (tmp_path / "shows-calls.gguf").symlink_to(weights)
    monkeypatch.setattr(loading, "Runtime", partial(loading.Runtime, chat_template=TEMPLATE))
    model = chat_model(str(tmp_path / "shows-calls.gguf"))
    assert isinstance(model, EmbeddedModel)

    question = {"messages": [("user", "What is the code of locker 28?")]}
    state = handbuilt_agent(model, [locker_code]).invoke(question)
    assert [(step["args"], step["status"]) for step in state["steps"]] == [({"locker": 28}, "ok")]
    assert "4471" in state["messages"][-1].text and "<" not in state["messages"][-1].text
    assert (state["stop_reason"], state["warnings"]) == ("answered", [])
