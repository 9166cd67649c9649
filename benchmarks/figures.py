"""How often right answers get a warning, and wrong ones none, with no model.

    python benchmarks/figures.py DATA/answers [--show]

A scripted model plays the sets' labelled answers and calls, and then the same with one number
changed. The rules were written on one half of the rows, and --show lists only that half's errors.
"""

import argparse
import json
import random
import re
import zlib
from collections import defaultdict
from pathlib import Path

from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool

from toolrail.graphs import handbuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools.calculation import calculator

RESULT = "98765.4"
call = ScriptedModel.call


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def changed(text, rng):
    """The text with its longest number 15% to 90% larger, or None if it holds no number."""
    if not (number := max(re.finditer(r"\d+(?:,\d{3})*", text), key=_length, default=None)):
        return None
    larger = int(int(number[0].replace(",", "")) * rng.uniform(1.15, 1.9)) + 2
    return f"{text[: number.start()]}{larger}{text[number.end() :]}"


def _length(number):
    return len(number[0])


def result_of(name, args, text):
    """A call and its result, as they stand in a conversation."""
    made = call(name, **args)
    return [made, ToolMessage(text, tool_call_id=made.tool_calls[0]["id"])]


def tatqa(data, rng):
    documents = {row["id"]: row["text"] for row in read(data / "tatqa/docs.jsonl")}
    for row in read(data / "tatqa/dev.jsonl"):
        shown = [("user", row["question"]), *result_of("read", {}, documents[row["doc"]])]
        answer = f"It is {row['answer']} {row['scale']}"
        if row["type"] == "span":
            yield "tatqa, quoted", row, shown, [answer], [changed(answer, rng)]
            continue
        sum_, wrong = row["derivation"], changed(row["derivation"], rng)
        right = [call("calculator", expression=sum_), answer]
        yield "tatqa, calculated", row, shown, right, [right[0], changed(answer, rng)]
        invented = [call("calculator", expression=wrong), lambda result: result.split()[-1]]
        yield "tatqa, an operand changed", row, shown, None, invented


def mtrag(data, rng):
    passages = {p["id"]: f"{p['title']}\n{p['text']}" for p in read(data / "mtrag/docs.jsonl")}
    for row in read(data / "mtrag/dev.jsonl"):
        if row["relevant"]:
            shown = [*((t["role"], t["text"]) for t in row["history"]), ("user", row["question"])]
            shown += result_of("read", {}, "\n\n".join(passages[id_] for id_ in row["relevant"]))
            yield "mtrag", row, shown, [row["answer"]], [changed(row["answer"], rng)]


def bfcl(data, rng):
    for row in read(data / "bfcl/dev.jsonl"):
        for labelled in row["calls"][:1]:
            args = json.dumps(first_choice(labelled["args"]), ensure_ascii=False)
            wrong = changed(args, rng)
            right = [call(labelled["name"], **json.loads(args)), RESULT]
            invented = wrong and [call(labelled["name"], **json.loads(wrong)), RESULT]
            yield "bfcl", row, [("user", row["question"])], right, invented


def first_choice(labelled):
    """Each argument lists the values that are accepted, and "" if it may be left out."""
    if not isinstance(labelled, dict):
        return labelled
    listed = {name: v if isinstance(v, list) else [v] for name, v in labelled.items()}
    return {name: first_choice(v[0]) for name, v in listed.items() if v and "" not in v}


def tools_of(row):
    """The row's tools, each of which returns the same number."""
    return [
        StructuredTool(
            name=tool["name"],
            description=tool["description"],
            args_schema=tool["parameters"],
            func=lambda **arguments: RESULT,
        )
        for tool in row.get("tools", [])
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with tatqa, mtrag and bfcl")
    parser.add_argument("--show", action="store_true", help="list the errors of the tuning half")
    args = parser.parse_args()
    script = []

    def reply(messages):
        step = script.pop(0)
        return step(messages[-1].text) if callable(step) else step

    errors, rng = defaultdict(list), random.Random(0)
    for source in (tatqa, mtrag, bfcl):
        for name, row, shown, right, wrong in source(args.data, rng):
            agent = handbuilt_agent(ScriptedModel(reply), [calculator, *tools_of(row)])
            half = ["tuned", "other"][zlib.crc32(row["id"].encode()) % 2]
            for kind, replies in (("false alarms", right), ("missed", wrong)):
                if not replies or None in replies:
                    continue
                script[:] = replies
                state = agent.invoke({"messages": shown})
                if not state["figures"] or any(s["status"] != "ok" for s in state["steps"]):
                    continue  # nothing to check, or a derivation in words
                flagged = not all(figure["supported"] for figure in state["figures"])
                errors[name, kind, half].append(error := flagged == (replies is right))
                if args.show and error and half == "tuned":
                    calls = state["steps"][-1]["args"] if state["steps"] else ""
                    print(name, kind, row["question"], calls, state["messages"][-1].text, sep=" | ")
                    print("   ", *state["warnings"])
    for key, found in sorted(errors.items()):
        print(f"{', '.join(key)}: {sum(found)} of {len(found)}")


if __name__ == "__main__":
    main()
