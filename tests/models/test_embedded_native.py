"""The `native` driver on llama.cpp, which the default model uses.

SmolLM3 stands in for that model. Its own template drops its calls, so it gets one that shows them.
"""

from functools import partial

import pytest
from langchain_core.tools import tool

from toolrail.graphs import handbuilt_agent
from toolrail.models import chat_model
from toolrail.models.embedded import hub, loading
from toolrail.models.embedded.chat_model import EmbeddedModel
from toolrail.models.embedded.choice import FALLBACK, at_hand

pytestmark = pytest.mark.slow

REPLY = r"""{{- content.lstrip("\n") + "<|im_end|>\n" -}}"""
REPLY_WITH_CALLS = r"""
{{- content.lstrip("\n") -}}
{%- for call in message.tool_calls or [] -%}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' -}}
    {{- call.function.arguments | tojson -}}
    {{- '}\n</tool_call>' -}}
{%- endfor -%}
{{- "<|im_end|>\n" -}}
"""


def template_that_shows_calls():
    """The model's own, since it only calls tools under the words that it was trained on."""
    folder = hub.download(FALLBACK, ["chat_template.jinja"])
    own = (folder / "chat_template.jinja").read_text("utf-8")
    assert REPLY in own
    return own.replace(REPLY, REPLY_WITH_CALLS)


@tool
def locker_code(locker: int) -> str:
    """Look up the code of a locker."""
    return f"The code of locker {locker} is 4471."


def test_a_template_that_shows_calls_gets_the_native_driver_and_a_whole_turn(tmp_path, monkeypatch):
    weights = at_hand(FALLBACK)
    if not weights:
        pytest.skip(f"It needs {FALLBACK}, which is 6 GB. Ask one question with it to fetch it.")
    (tmp_path / "shows-calls.gguf").symlink_to(weights)
    template = template_that_shows_calls()
    monkeypatch.setattr(loading, "Runtime", partial(loading.Runtime, chat_template=template))
    model = chat_model(str(tmp_path / "shows-calls.gguf"))
    assert isinstance(model, EmbeddedModel)

    question = {"messages": [("user", "Look up the code of locker 28, and write out its digits.")]}
    state = handbuilt_agent(model, [locker_code]).invoke(question)
    assert [(step["args"], step["status"]) for step in state["steps"]] == [
        ({"locker": 28}, "ok")
    ], state["messages"][-1].text
    assert "4471" in state["messages"][-1].text and "<" not in state["messages"][-1].text
    assert (state["stop_reason"], state["warnings"]) == ("answered", [])
