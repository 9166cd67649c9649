"""Does routing help a model choose? Its first tool, among the routed tools and among all."""

import json
import random
import time
from pathlib import Path
from statistics import fmean, median

from answering import MODEL, Row, arguments, read_rows, run, share
from langchain_core.messages import HumanMessage
from tokenizers import Tokenizer

from toolrail.graphs import Router
from toolrail.graphs.router.datasets import read_domains
from toolrail.models import chat_model
from toolrail.models.driver.guided import Guide
from toolrail.models.embedded import hub

SETS = ["clinc150", "bfcl_multi_turn"]  # crosswoz has no tool labels


def main() -> None:
    parser = arguments(__doc__, "premise.jsonl")
    parser.add_argument("data", type=Path, help="a folder that holds " + " and ".join(SETS))
    parser.add_argument("-n", type=int, default=50, help="requests from each set")
    args = parser.parse_args()
    model = chat_model(args.model, driver="guided")
    tokenizer_file = hub.download(MODEL, ["tokenizer.json"]) / "tokenizer.json"
    tokenizer = Tokenizer.from_file(str(tokenizer_file)).compile()

    def measure(task: Row) -> Row:
        # Without parameters the driver asks for no arguments, so the choice is its only call.
        menu = [{"name": t["name"], "description": t["description"]} for t in task["offered"]]
        messages = [HumanMessage(text) for text in (*task.get("history", ()), task["query"])]
        guide = Guide(model, messages, [{"function": tool} for tool in menu])
        started = time.perf_counter()
        reply = guide.next_call()
        seconds = time.perf_counter() - started
        chosen = reply.tool_calls[0]["name"] if reply else None
        usage = guide.usage or {"input_tokens": 0}
        return {
            "right": chosen in task["tools"],
            "chose": chosen is not None,
            "on_offer": any(tool["name"] in task["tools"] for tool in menu),
            "tools": len(menu),
            "schema_tokens": len(tokenizer.encode(json.dumps(task["offered"])).ids),
            "prompt_tokens": usage["input_tokens"],
            "cached_tokens": usage.get("input_token_details", {}).get("cache_read", 0),
            "seconds": round(seconds, 2),
        }

    tasks = [task for name in SETS for task in sample(args.data / name, args.n)]
    report(run(tasks, measure, args.out))


def sample(folder: Path, count: int) -> list[Row]:
    """Each request twice. Those with the same tools run together, as suits the prompt cache."""
    listed = json.loads((folder / "domains.json").read_text(encoding="utf-8"))
    schemas = {
        domain["name"]: [{k: v for k, v in t.items() if k != "examples"} for t in domain["tools"]]
        for domain in listed
    }
    router = Router(read_domains(folder / "domains.json"))
    labelled = [pair for pair in enumerate(read_rows(folder / "dev.jsonl"), 1) if pair[1]["tools"]]
    tasks = []
    for line, row in random.Random(0).sample(labelled, count):
        routed = router.route(row["query"], row.get("history", ())).domains
        for way, opened in (("routed", routed), ("all", list(schemas))):
            offered = [tool for name in opened for tool in schemas[name]]
            id_ = f"{folder.name}/{way}/{line}"
            tasks.append({**row, "id": id_, "offered": offered, "order": (way, opened)})
    return sorted(tasks, key=lambda task: task["order"])


def report(rows: list[Row]) -> None:
    print(
        "| Set | Offered | Right first tool | Right tool on offer | Tools | Schema tokens ", end=""
    )
    print("| Prompt tokens | Not cached | Mean s | Median s | Slowest s |\n" + "|---" * 11 + "|")
    for name in [*SETS, ""]:
        for way in ("all", "routed"):
            group = [row for row in rows if f"{name}/{way}/" in row["id"]]
            seconds = [row["seconds"] for row in group]
            cells = [name or "both", way, share(group, "right"), share(group, "on_offer")]
            for key in ("tools", "schema_tokens", "prompt_tokens"):
                cells.append(f"{fmean(row[key] for row in group):.0f}")
            cells.append(
                f"{fmean(row['prompt_tokens'] - row['cached_tokens'] for row in group):.0f}"
            )
            cells += [f"{summary(seconds):.1f}" for summary in (fmean, median, max)]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
