"""How many of the needed tools a request is offered, on catalogues that have no example requests.

    python benchmarks/routing_catalogues.py DATA [--semantic] [--examples FILE [--teach]]

DATA holds catalogues/. The tools counted are those of the agent's first model request. LangChain's
BM25ToolRetriever gets the same tools, and offers as many as the budget. The rows are also split
in two: settings are chosen on the first half, and the second checks them.

`--teach` first has `chat_model()` write what FILE still lacks for ToolE, as `toolrail teach` does.
"""

import argparse
import json
import statistics
import warnings
from collections import Counter
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import BM25ToolRetriever, wrap_model_call
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from routing import EmbeddedOnce

from toolrail.graphs import Router, RouterMiddleware
from toolrail.graphs.router.teaching import lessons, teach
from toolrail.models import ScriptedModel, chat_model
from toolrail.tools import Domain, with_examples
from toolrail.tools.domain import as_domains
from toolrail.tools.examples import ExampleFile

NO_ARGUMENTS = {"type": "object", "properties": {}}


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def described(row, name):
    return StructuredTool(
        name=name,
        description=row["description"] or "",
        args_schema=NO_ARGUMENTS | (row.get("parameters") or {}),
        metadata={"label": row["name"]},
    )


def toole(folder):
    """One flat list of tools."""
    return [described(row, row["name"]) for row in lines(folder / "toole/tools.jsonl")]


def livemcp(folder):
    """A domain for each server. A name that several servers use gets the server's in front."""
    rows = lines(folder / "livemcp/tools.jsonl")
    uses = Counter(row["name"] for row in rows)
    tools = {}
    for row in rows:
        name = row["name"] if uses[row["name"]] == 1 else f"{row['server']}_{row['name']}"
        tools.setdefault(row["server"], []).append(described(row, name))
    about = {row["name"]: row["description"] for row in lines(folder / "livemcp/servers.jsonl")}
    return [Domain(server, about[server], own) for server, own in tools.items()]


def ours(toolset, embeddings=None):
    """The tools that reach the model, `find_tools` among them."""
    sent = []

    @wrap_model_call
    def look(request, handler):
        sent[:] = request.tools
        return AIMessage("Done.")

    router = RouterMiddleware(toolset, router=Router(toolset, embeddings))
    agent = create_agent(ScriptedModel([]), middleware=[router, look])

    def offer(query):
        agent.invoke({"messages": [("user", query)]})
        return list(sent)

    return offer


def langchain_bm25(tools, budget):
    with warnings.catch_warnings(action="ignore"):  # it is in beta
        retriever = BM25ToolRetriever(k=budget)
    return lambda query: [hit.tool for hit in retriever.retrieve(query, tools, None)]


def tokens(tools):
    schemas = json.dumps([convert_to_openai_tool(tool) for tool in tools], ensure_ascii=False)
    return count_tokens_approximately([schemas])


def report(name, offer, rows, whole):
    recall, counts, shares = [], [], []
    for row in rows:
        offered = offer(row["query"])
        labels = [tool.metadata["label"] for tool in offered if "label" in tool.metadata]
        recall.append(statistics.fmean(tool in labels for tool in row["tools"]))
        counts.append(len(labels))
        shares.append(tokens(offered) / whole)
    means = map(statistics.fmean, (recall, recall[::2], recall[1::2], counts, shares))
    print("  {:22}{:7.1%}{:12.1%}{:13.1%}{:7.1f}{:15.1%}".format(name, *means), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--semantic", action="store_true", help="also with local_embeddings()")
    parser.add_argument("--examples", type=Path, help="also with this file of ToolE's examples")
    parser.add_argument("--teach", action="store_true", help="write that file first")
    args = parser.parse_args()
    folder = args.data / "catalogues"
    embeddings = EmbeddedOnce() if args.semantic else None
    loose, servers = toole(folder), livemcp(folder)
    if args.teach:
        file = ExampleFile.read(args.examples) if args.examples.exists() else ExampleFile()
        teach(
            chat_model(), lessons(as_domains(loose), file, ["English"]), file, args.examples, print
        )
    served = [tool for server in servers for tool in server.tools]
    kinds = {}
    for row in lines(folder / "toole/dev.jsonl"):
        kinds.setdefault(row["kind"], []).append(row)
    for title, toolset, tools, rows, budget in [
        ("ToolE, one tool", loose, loose, kinds["single"], 10),
        ("ToolE, two tools", loose, loose, kinds["multi"], 10),
        ("LiveMCP", servers, served, lines(folder / "livemcp/dev.jsonl"), 30),
    ]:
        offers = {"BM25ToolRetriever": langchain_bm25(tools, budget), "words": ours(toolset)}
        if embeddings:
            offers["embeddings"] = ours(toolset, embeddings)
        if args.examples and toolset is loose:
            taught = with_examples(toolset, args.examples)
            offers["taught, words"] = ours(taught)
            if embeddings:
                offers["taught, embeddings"] = ours(taught, embeddings)
        print(f"{f'{title} ({len(rows)})':25}recall  first half  second half  tools  schema tokens")
        for name, offer in offers.items():
            report(name, offer, rows, tokens(tools))


if __name__ == "__main__":
    main()
