"""What the notebooks share: choosing a model, printing a trace and drawing a graph."""

import json
import os
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langgraph.graph import END, START

from toolrail.models import ScriptedModel, chat_model

BLUE, ORANGE, GREY = "#3b6ea5", "#d9822b", "#8a8f98"
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "figure.dpi": 90})


RECORDINGS = Path(__file__).with_name("recordings.json")
_real = None


def models(*, real):
    """A function from a script to a model. A real model ignores the script."""
    global _real
    _real = chat_model() if real else None
    if _real:
        print("Real model: the outputs may differ from those that the text describes.")
        return lambda *script: _real
    print("Scripted model: replies are written here, or marked as recorded. The tools really run.")
    return lambda *script: ScriptedModel(script)


def recorded(name):
    """A model that replays what the embedded one replied at this place. See record.py."""
    if _real:
        return _real
    recordings = json.loads(RECORDINGS.read_text("utf-8"))
    if name not in recordings and os.environ.get("LESSON_RECORDING"):
        model = chat_model("HuggingFaceTB/SmolLM3-3B")
        return model.model_copy(update={"callbacks": [_Recorder(name)]})
    return ScriptedModel([AIMessage(**reply) for reply in recordings[name]])


class _Recorder(BaseCallbackHandler):
    def __init__(self, name):
        self.name = name

    def on_llm_end(self, response, **kwargs):
        reply = response.generations[0][0].message
        recordings = json.loads(RECORDINGS.read_text("utf-8"))
        kept = {"content": reply.text, "tool_calls": reply.tool_calls}
        if "working" in reply.response_metadata:
            kept["response_metadata"] = {"working": reply.response_metadata["working"]}
        recordings.setdefault(self.name, []).append(kept)
        text = json.dumps(recordings, ensure_ascii=False, indent=1, sort_keys=True)
        RECORDINGS.write_text(text + "\n", "utf-8")


def ask(graph, question, **config):
    # A bare graph may take about 10,000 steps, and a real model is paid for each.
    return graph.invoke({"messages": [("user", question)]}, {"recursion_limit": 50, **config})


class ModelCalls(BaseCallbackHandler):
    """A callback that notes, for each call to a model, the tool schemas that went with it."""

    def __init__(self):
        self.tools = []

    def on_chat_model_start(self, serialized, messages, *, invocation_params, **kwargs):
        self.tools.append(invocation_params.get("tools", []))


def trace(messages):
    """A conversation as lines: one for each thought, text, call and result."""
    lines = []
    for message in messages:
        if thought := message.additional_kwargs.get("reasoning_content"):
            lines.append(("thought", thought))
        steps = message.response_metadata.get("working", {}).get("steps", [])
        lines += [("step", step) for step in steps]
        if message.text:
            failed = getattr(message, "status", "") == "error"
            names = {"human": "user", "ai": "model", "tool": "error" if failed else "result"}
            lines.append((names.get(message.type, message.type), message.text))
        for call in getattr(message, "tool_calls", []):
            args = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in call["args"].items())
            lines.append(("call", f"{call['name']}({', '.join(args)})"))
    return [f"{kind:<8}{' '.join(text.split())}" for kind, text in lines]


def show(state):
    for line in trace(state["messages"]):
        print(textwrap.fill(line, 96, subsequent_indent=" " * 8, max_lines=3, placeholder=" ..."))
    if state.get("stop_reason"):
        print(f"{'stop':<8}{state['stop_reason']}")
    for warning in state.get("warnings", []):
        print(f"{'warning':<8}{warning}")


def draw(graphs):
    """Draw small compiled graphs side by side, by title. A dashed edge is conditional."""
    _, axes = plt.subplots(1, len(graphs), figsize=(4.8 * len(graphs), 4), squeeze=False)
    for ax, (title, graph) in zip(axes[0], graphs.items(), strict=True):
        edges = graph.get_graph().edges
        places = _layout(edges)
        boxes = {name: _box(ax, name, place) for name, place in places.items()}
        pairs = {(edge.source, edge.target) for edge in edges}
        for edge in edges:
            start, end = places[edge.source], places[edge.target]
            style = {"patchA": boxes[edge.source], "patchB": boxes[edge.target]}
            if start == end:
                x, y = start
                start, end = (x - 0.24, y + 0.055), (x - 0.24, y - 0.055)
                style = {"connectionstyle": "arc3,rad=2.2"}
            elif (edge.target, edge.source) in pairs:
                style["connectionstyle"] = "arc3,rad=-0.3"
            style |= {"arrowstyle": "-|>", "color": "#444", "ls": "--" if edge.conditional else "-"}
            ax.annotate("", end, start, arrowprops=style)
        ax.set(xlim=(-1.4, 1.4), ylim=(-1.1, 0.1), title=title)
        ax.axis("off")
    plt.show()


def _layout(edges):
    """The shortest way from start to end runs down the middle, with up to two nodes beside it."""
    paths = [[START]]
    while (path := paths.pop(0))[-1] != END:
        paths += [[*path, e.target] for e in edges if e.source == path[-1] and e.target not in path]
    places = {name: (0, -row / (len(path) - 1)) for row, name in enumerate(path)}
    aside = sorted({edge.target for edge in edges} - set(path), reverse=True)
    level = places["model"][1] if aside else 0
    for name, place in zip(aside, [(1, level), (0.9, level - 0.25)], strict=False):
        places[name] = place
    return places


def _box(ax, name, place):
    colour = {START: GREY, END: GREY, "tools": ORANGE}.get(name, BLUE)
    box = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": "none"}
    label = ax.text(*place, name.strip("_"), ha="center", va="center", color="white", bbox=box)
    return label.get_bbox_patch()
