"""What the notebooks share: choosing a model, printing a trace and drawing a graph."""

import json
import textwrap

import matplotlib.pyplot as plt
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.graph import END, START

from toolrail.models import ScriptedModel, chat_model

BLUE, ORANGE, GREY = "#3b6ea5", "#d9822b", "#8a8f98"
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "figure.dpi": 90})


def models(*, real):
    """A function from a script to a model. A real model ignores the script."""
    if real:
        model = chat_model()
        print("Real model: the outputs may differ from those that the text describes.")
        return lambda *script: model
    print("Scripted model: every reply is written in this notebook. The tools really run.")
    return lambda *script: ScriptedModel(script)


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


def draw(graphs):
    """Draw small compiled graphs side by side, by title. A dashed edge is conditional."""
    _, axes = plt.subplots(1, len(graphs), figsize=(4.2 * len(graphs), 3.2), squeeze=False)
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
    aside = {e.target: "model" for e in edges if e.target not in path}
    for side, name in zip((1, -1), sorted(aside, reverse=True), strict=False):
        places[name] = (side, places[aside[name]][1])
    return places


def _box(ax, name, place):
    colour = {START: GREY, END: GREY, "tools": ORANGE}.get(name, BLUE)
    box = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": "none"}
    label = ax.text(*place, name.strip("_"), ha="center", va="center", color="white", bbox=box)
    return label.get_bbox_patch()
